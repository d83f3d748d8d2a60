//! The wires to the scope: the serial line, on which bytes take no time, and the trigger.

use std::collections::VecDeque;

use crate::{Core, Machine, Observer, Word};

/// Firmware that finds nothing to read this often in a row is waiting for the host.
const IDLE_POLLS: u32 = 8;
/// What runaway firmware sends beyond this is dropped. The largest output, with its frames, is less.
const MAX_SENT: usize = 272 << 10;

pub(crate) struct Serial<W> {
    pub incoming: VecDeque<W>,
    pub sent: Vec<W>,
    pub empty_polls: u32,
}

impl<W> Default for Serial<W> {
    fn default() -> Self {
        Self { incoming: VecDeque::new(), sent: Vec::new(), empty_polls: 0 }
    }
}

impl<W: Word> Serial<W> {
    pub fn map<V: Word>(&self, convert: impl Fn(W) -> V + Copy) -> Serial<V> {
        Serial {
            incoming: self.incoming.iter().copied().map(convert).collect(),
            sent: self.sent.iter().copied().map(convert).collect(),
            empty_polls: self.empty_polls,
        }
    }

    pub fn feed(&mut self, bytes: impl Iterator<Item = W>) {
        self.incoming.extend(bytes);
        self.empty_polls = 0;
    }

    pub fn is_idle(&self) -> bool {
        self.empty_polls >= IDLE_POLLS
    }
}

/// An edge counts from the end of the instruction that made it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trigger {
    pub driven: bool,
    pub high_since: Option<u64>,
    /// The length of the pulses that have ended.
    pub cycles: u64,
}

impl Trigger {
    /// Takes note of an edge, if there was one.
    pub fn settle(&mut self, now: u64) -> bool {
        let edge = self.driven != self.high_since.is_some();
        if edge {
            self.cycles += self.high_since.map_or(0, |since| now - since);
            self.high_since = self.driven.then_some(now);
        }
        edge
    }
}

impl<C: Core, W: Word, O: Observer> Machine<C, W, O> {
    /// Whether a byte has arrived. Call it on each read of the UART's status. Sending never has to wait.
    #[inline]
    pub fn uart_poll(&mut self) -> bool {
        if !self.serial.incoming.is_empty() {
            return true;
        }
        self.serial.empty_polls = self.serial.empty_polls.saturating_add(1);
        if self.serial.is_idle() {
            self.deadline = 0;
        }
        false
    }

    /// The next byte, or 0 if there is none.
    #[inline(always)]
    pub fn uart_read(&mut self) -> W {
        self.serial.incoming.pop_front().unwrap_or(W::splat(0))
    }

    #[inline(always)]
    pub fn uart_write(&mut self, byte: W) {
        self.serial.empty_polls = 0;
        if self.serial.sent.len() < MAX_SENT {
            self.serial.sent.push(byte & 0xFF);
        }
    }

    /// Call it whenever the level of the trigger pin may have changed. Another board's pins are not wired to it.
    #[inline]
    pub fn drive_trigger(&mut self, high: bool) {
        if self.trigger.driven != high && !self.unmodelled.is_in_use() {
            self.trigger.driven = high;
            self.deadline = 0;
        }
    }
}
