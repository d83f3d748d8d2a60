//! The loop that executes decoded instructions.

pub(crate) use crate::code::Code;
use crate::code::{Stretch, index};
use crate::stop::Reason;
use crate::{Core, Kind, Machine, Observer, Word};

/// No instruction has an odd address.
pub(crate) const NO_BREAKPOINT: u32 = u32::MAX;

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
        while self.reason.is_none() && self.goes_on(breakpoint) && self.pc != C::HOST {
            let pc = self.pc;
            let Some(stretch) = Stretch::holding(&code.stretches, pc) else {
                self.fail(Kind::Unmapped, format_args!("a jump to {pc:#x}, where there is no code"));
                break;
            };
            W::outlined(
                #[inline(always)]
                || self.execute(stretch, breakpoint),
            );
        }
        if self.pc == C::HOST && self.reason.is_none() {
            code.check_unchanged(self).map_err(|_| self.stopped())?;
        }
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
    fn goes_on(&self, breakpoint: u32) -> bool {
        self.cycles < self.deadline && !(W::TAINTED && self.pc == breakpoint)
    }

    /// Executes instructions for as long as they lie in this stretch of the code.
    #[inline(always)]
    fn execute(&mut self, stretch: &Stretch<C::Op>, breakpoint: u32) {
        // Copies, which the compiler knows that no instruction changes.
        let (start, ops) = (stretch.start, &stretch.entries[..]);
        while self.goes_on(breakpoint) {
            let pc = self.pc;
            let Some(op) = ops.get(index(start, pc)) else { return };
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
