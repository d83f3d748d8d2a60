//! Records the cycles of a window, a tile of time at a go.

use lanes::Level;

use crate::aligned::Samples;
use crate::channel::{Channels, HISTORY, TILE};
use crate::run::{Code, NO_BREAKPOINT, Pause, Progress};
use crate::{Core, Leaky, Machine, Probe, Rows, Word};

/// More cycles than any instruction takes. Leakage starts this early, so that the buses are warm.
const MARGIN: usize = 256;

/// Where samples go. It is called from several threads.
pub trait Sink: Sync {
    /// Takes the samples of `runs` from `first` on, in rows of one length.
    fn take(&self, runs: &[usize], first: usize, rows: &[&[i16]]);

    /// Runs of one set are put side by side where possible.
    fn set_of(&self, _run: usize) -> u8 {
        0
    }
}

pub struct Recording<'a> {
    pub probe: &'a Probe,
    /// The window starts `skip` cycles after the trigger rises, and lasts `cycles`.
    /// Once the trigger has fallen, the rest of it is filled with an idle chip.
    pub skip: u64,
    pub cycles: u64,
    /// 32 bytes for each run's noise and jitter.
    pub seeds: Rows<'a>,
    /// Whether to go on after the window.
    pub finish: bool,
    pub sink: &'a dyn Sink,
    pub level: Level,
}

impl<C: Core, W: Word> Machine<C, W> {
    /// Runs until the trigger is high, and gives the cycle at which it rose.
    pub(crate) fn await_trigger(&mut self, code: &Code<C>, limit: u64) -> Progress<W, Option<u64>> {
        while self.trigger.high_since.is_none() {
            if self.advance_within(code, u64::MAX, NO_BREAKPOINT, limit)? == Pause::Done {
                break;
            }
        }
        Ok(self.trigger.high_since)
    }
}

impl Recording<'_> {
    pub(crate) fn record<C: Core, W: Word>(
        &self,
        mut m: Machine<C, W>,
        code: &Code<C>,
        limit: u64,
        runs: &[usize],
        delivered: &mut usize,
    ) -> Progress<W, Machine<C, W>> {
        let mut channels = Channels::new(self, runs, W::LANES, delivered);
        if let Some(rise) = m.await_trigger(code, limit)? {
            let first = rise.saturating_add(self.skip);
            let end = first.saturating_add(self.cycles);
            let mut pause =
                m.advance_within(code, first.saturating_sub(MARGIN as u64), NO_BREAKPOINT, limit)?;
            let mut leaky = m.snapshot::<Leaky>();
            leaky.buses.model = self.probe.model;
            leaky.buses.tile = Samples::new((HISTORY + TILE + MARGIN) * W::LANES, self.probe.idle_level());
            leaky.buses.filled = HISTORY * W::LANES;
            // The cycle that follows the tile's history.
            let mut start = leaky.cycles;
            let mut over = false;
            while !over {
                if pause == Pause::Deadline {
                    pause = leaky.advance_within(code, end.min(start + TILE as u64), NO_BREAKPOINT, limit)?;
                }
                let taken = (leaky.cycles - start).min(TILE as u64);
                over = (pause != Pause::Deadline || leaky.cycles >= end) && start + taken == leaky.cycles;
                let place = |cycle: u64| cycle.saturating_sub(start).min(taken) as usize * W::LANES;
                let buses = &mut leaky.buses;
                channels.push(&mut buses.tile[place(first)..place(end) + HISTORY * W::LANES]);
                buses.tile.copy_within(place(u64::MAX)..buses.filled, 0);
                buses.filled -= place(u64::MAX);
                start += taken;
            }
            m = leaky.snapshot();
        }
        channels.close();
        Ok(m)
    }
}
