//! One machine that the host drives by hand: behind a virtual scope, or beside another emulator in a test.

use std::sync::Arc;

use lanes::{One, Word};

use crate::run::{Code, NO_BREAKPOINT, Pause, Progress};
use crate::{Core, Failure, Machine, Outcome, Recording};

pub trait Live: Send + Sync {
    fn pc(&self) -> u32;
    fn set_pc(&mut self, pc: u32);
    fn cycles(&self) -> u64;
    /// Registers in the order of the simulator's list.
    fn registers(&self) -> Vec<u32>;
    fn set_registers(&mut self, values: &[u32]);
    fn read(&self, address: u32, size: u32) -> Option<Vec<u8>>;
    fn write(&mut self, address: u32, bytes: &[u8]) -> Option<()>;
    fn step(&mut self) -> Result<(), Failure>;
    /// Sends bytes, and runs until the firmware waits for more, recording if asked to.
    ///
    /// `skip` drops the first instruction to start so many cycles after the trigger's rise, or later.
    /// The recording is then that of the run without the skip.
    fn exchange(
        &mut self,
        bytes: &[u8],
        limit: u64,
        recording: Option<&Recording>,
        skip: Option<u64>,
    ) -> Outcome;
    fn snapshot(&self) -> Box<dyn Live>;
}

pub(crate) struct Single<C: Core> {
    pub code: Arc<Code<C>>,
    pub m: Machine<C, One>,
}

impl<C: Core> Single<C> {
    fn serve(&mut self, limit: u64, recording: Option<&Recording>, skip: Option<u64>) -> Progress<One, ()> {
        let limit = self.m.cycles.saturating_add(limit);
        if let Some(recording) = recording {
            let after = recording.record::<C, One>(self.m.snapshot(), &self.code, limit, &[0], &mut 0)?;
            if skip.is_none() {
                self.m = after;
            }
        }
        if let Some(delay) = skip {
            self.skip_after_trigger(delay, limit)?;
        }
        self.m.finish(&self.code, limit)
    }

    fn skip_after_trigger(&mut self, delay: u64, limit: u64) -> Progress<One, ()> {
        let Some(rise) = self.m.await_trigger(&self.code, limit)? else { return Ok(()) };
        let pause = self.m.run_until(&self.code, rise.saturating_add(delay), NO_BREAKPOINT, limit)?;
        if let (Pause::Deadline, Some(op)) = (pause, self.code.at(self.m.pc)) {
            C::skip(&mut self.m, op);
        }
        Ok(())
    }
}

impl<C: Core> Live for Single<C> {
    fn pc(&self) -> u32 {
        self.m.pc
    }

    fn set_pc(&mut self, pc: u32) {
        self.m.pc = pc;
    }

    fn cycles(&self) -> u64 {
        self.m.cycles
    }

    fn registers(&self) -> Vec<u32> {
        (0..C::REGISTERS.len()).map(|index| C::register(&self.m, index).0).collect()
    }

    fn set_registers(&mut self, values: &[u32]) {
        for (index, (value, (_, width))) in values.iter().zip(C::REGISTERS).enumerate() {
            C::set_register(&mut self.m, index, One(value & (u32::MAX >> (32 - width))));
        }
    }

    fn read(&self, address: u32, size: u32) -> Option<Vec<u8>> {
        (0..size).map(|i| Some(self.m.peek(address.checked_add(i)?, 1)?.0 as u8)).collect()
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        self.m.ram.fill(address, bytes)
    }

    fn step(&mut self) -> Result<(), Failure> {
        self.m.serial.empty_polls = 0;
        self.m
            .advance(&self.code, self.m.cycles + 1, NO_BREAKPOINT)
            .map(drop)
            .map_err(|reason| reason.alone())
    }

    fn exchange(
        &mut self,
        bytes: &[u8],
        limit: u64,
        recording: Option<&Recording>,
        skip: Option<u64>,
    ) -> Outcome {
        self.m.trigger.cycles = 0;
        self.m.serial.feed(bytes.iter().map(|&byte| One::splat(byte.into())));
        let failure = self.serve(limit, recording, skip).err().map(|reason| reason.alone());
        Outcome {
            reply: self.m.serial.sent.drain(..).map(|byte| byte.0 as u8).collect(),
            returned: 0,
            cycles: self.m.trigger.cycles,
            lowest_stack: self.m.lowest_stack,
            finished: failure.is_none(),
            failure,
        }
    }

    fn snapshot(&self) -> Box<dyn Live> {
        Box::new(Self { code: self.code.clone(), m: self.m.snapshot() })
    }
}
