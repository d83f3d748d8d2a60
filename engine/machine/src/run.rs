//! The loop that executes decoded instructions.

use crate::chip::Flash;
use crate::stop::Reason;
use crate::{Core, Kind, Machine, Observer, Word};

/// No instruction has an odd address.
pub(crate) const NO_BREAKPOINT: u32 = u32::MAX;

/// Flash, decoded at every even address.
pub(crate) struct Code<C: Core> {
    pub start: u32,
    pub ops: Vec<C::Op>,
}

impl<C: Core> Code<C> {
    pub fn new(control: &C::Control, flash: &Flash) -> Self {
        let decode = |address: u32| {
            let bytes = std::array::from_fn(|i| flash.byte(address.wrapping_add(i as u32)).unwrap_or(0xFF));
            C::decode(control, address, bytes)
        };
        let offsets = (0..flash.bytes.len() as u32).step_by(2);
        let mut ops: Vec<C::Op> = offsets.map(|offset| decode(flash.start + offset)).collect();
        C::link(&mut ops);
        Self { start: flash.start, ops }
    }

    #[inline(always)]
    pub fn at(&self, pc: u32) -> Option<&C::Op> {
        self.ops.get(index(self.start, pc))
    }
}

/// Rotating sends an odd address out of range.
#[inline(always)]
pub(crate) fn index(start: u32, pc: u32) -> usize {
    pc.wrapping_sub(start).rotate_right(1) as usize
}

/// Why a machine that can go on has paused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    Deadline,
    Breakpoint,
    Edge,
    /// The firmware waits for the host, or has returned to it.
    Done,
}

pub(crate) type Progress<W, T = Pause> = Result<T, Reason<W>>;

impl<C: Core, W: Word, O: Observer> Machine<C, W, O> {
    /// Executes whole instructions until the cycle `deadline`, the address `breakpoint`, or an event.
    /// Only an audit has breakpoints, so other words do not pay for the test.
    pub(crate) fn advance(&mut self, code: &Code<C>, deadline: u64, breakpoint: u32) -> Progress<W> {
        assert!(W::TAINTED || breakpoint == NO_BREAKPOINT);
        self.deadline = if self.serial.is_idle() { 0 } else { deadline };
        W::outlined(
            #[inline(always)]
            || self.execute(code, breakpoint),
        );
        if let Some(reason) = self.reason.take() {
            return Err(reason);
        }
        Ok(if self.trigger.settle(self.cycles) {
            Pause::Edge
        } else if self.pc == breakpoint {
            Pause::Breakpoint
        } else if self.serial.is_idle() || self.pc == C::HOST {
            Pause::Done
        } else {
            Pause::Deadline
        })
    }

    #[inline(always)]
    fn execute(&mut self, code: &Code<C>, breakpoint: u32) {
        // Copies, which the compiler knows that no instruction changes.
        let (start, ops) = (code.start, &code.ops[..]);
        while self.cycles < self.deadline && !(W::TAINTED && self.pc == breakpoint) {
            let pc = self.pc;
            let Some(op) = ops.get(index(start, pc)) else {
                if pc != C::HOST {
                    self.fail(Kind::Unmapped, format_args!("a jump to {pc:#x}, where there is no code"));
                }
                return;
            };
            self.at = pc;
            if C::execute(self, op).is_err() {
                return;
            }
        }
    }

    /// [`Machine::advance`], for a run that fails on reaching the cycle `limit`.
    pub(crate) fn advance_within(
        &mut self,
        code: &Code<C>,
        deadline: u64,
        breakpoint: u32,
        limit: u64,
    ) -> Progress<W> {
        let pause = self.advance(code, deadline.min(limit), breakpoint)?;
        if self.cycles >= limit && pause != Pause::Done {
            self.fail(Kind::CycleLimit, format_args!("the run passed its cycle limit"));
        }
        self.reason.take().map_or(Ok(pause), Err)
    }

    /// Like [`Machine::advance_within`], but does not pause at the trigger's edges.
    pub(crate) fn run_until(
        &mut self,
        code: &Code<C>,
        deadline: u64,
        breakpoint: u32,
        limit: u64,
    ) -> Progress<W> {
        loop {
            match self.advance_within(code, deadline, breakpoint, limit)? {
                Pause::Edge => {}
                Pause::Deadline if self.cycles < deadline => {}
                pause => return Ok(pause),
            }
        }
    }

    pub(crate) fn finish(&mut self, code: &Code<C>, limit: u64) -> Progress<W, ()> {
        self.run_until(code, u64::MAX, NO_BREAKPOINT, limit).map(drop)
    }

    /// The reason behind a `Stop` that was returned outside the loop.
    pub(crate) fn stopped(&mut self) -> Reason<W> {
        self.reason.take().expect("a Stop is made together with its reason")
    }
}
