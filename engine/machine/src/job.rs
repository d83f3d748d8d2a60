//! A batch of runs: how each starts, and what it leaves.

use lanes::One;

use crate::run::{Code, Progress};
use crate::stop::Reason;
use crate::{Core, Failure, Machine, Observer, Word};

/// `width` bytes for each run.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub bytes: &'a [u8],
    pub width: usize,
}

impl<'a> Rows<'a> {
    pub(crate) fn row(&self, run: usize) -> &'a [u8] {
        &self.bytes[run * self.width..][..self.width]
    }

    /// One word for each column. Lanes beyond the runs repeat the last, so that they never part from it.
    fn words<W: Word>(self, runs: &[usize]) -> impl Iterator<Item = W> {
        (0..self.width).map(move |i| W::from_fn(|lane| self.row(runs[lane.min(runs.len() - 1)])[i].into()))
    }
}

pub enum Start<'a> {
    /// Send these bytes, and run until the firmware waits for more.
    Serial(Rows<'a>),
    /// Write `memory`, call a function, and at its return read the bytes `read`. The trigger counts as high.
    Call {
        function: u32,
        arguments: Vec<u32>,
        stack_top: u32,
        memory: Vec<(u32, Rows<'a>)>,
        read: (u32, u32),
        /// Registers whose whole bytes follow those that were read, as indices into the core's list.
        results: Vec<usize>,
        /// A function that runs first, with the trigger low, and the bytes that are put back after it.
        setup: Option<(u32, (u32, u32))>,
    },
}

pub struct Job<'a> {
    pub start: Start<'a>,
    pub runs: usize,
    /// The most cycles that one run may take.
    pub limit: u64,
    pub threads: usize,
    /// Stretches of other RAMs, as address and size, that a call reads before its own bytes.
    pub read_first: &'a [(u32, u32)],
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// What the firmware sent, or the memory that a call was to read.
    pub reply: Vec<u8>,
    /// The result of a call.
    pub returned: u32,
    /// How long the trigger was high.
    pub cycles: u64,
    pub lowest_stack: u32,
    /// False for a run that failed, or was abandoned at the end of its window.
    pub finished: bool,
    pub failure: Option<Failure>,
}

impl Outcome {
    pub(crate) fn failed<W>(reason: Reason<W>) -> Self {
        Self { failure: Some(reason.alone()), ..Self::default() }
    }
}

impl Job<'_> {
    /// A copy of `origin` that is about to do these runs, one in each lane.
    pub(crate) fn begin<C: Core, W: Word>(
        &self,
        code: &Code<C>,
        origin: &Machine<C, One>,
        runs: &[usize],
    ) -> Progress<W, Machine<C, W>> {
        let mut m = W::outlined(
            #[inline(always)]
            || {
                origin.map(
                    #[inline(always)]
                    |word: One| W::splat(word.0),
                )
            },
        );
        m.lowest_stack = u32::MAX;
        m.trigger.cycles = 0;
        m.serial.sent.clear();
        match &self.start {
            Start::Serial(requests) => m.serial.feed(requests.words(runs)),
            Start::Call { function, arguments, stack_top, memory, setup, .. } => {
                m.serial.empty_polls = 0;
                for (start, rows) in memory {
                    for (i, byte) in rows.words(runs).enumerate() {
                        let address = start.wrapping_add(i as u32);
                        if m.ram.write(address, 1, byte).is_none() {
                            m.unmapped("write", address);
                            return Err(m.stopped());
                        }
                    }
                }
                if let Some((setup, (start, size))) = *setup {
                    let places = start..start.saturating_add(size);
                    let kept: Vec<_> = places.filter_map(|at| Some((at, m.ram.read(at, 1)?))).collect();
                    C::call(&mut m, setup, &[], *stack_top).map_err(|_| m.stopped())?;
                    m.finish(code, self.last_cycle(origin))?;
                    for (address, byte) in kept {
                        m.ram.write(address, 1, byte);
                    }
                    m.lowest_stack = u32::MAX;
                }
                if C::call(&mut m, *function, arguments, *stack_top).is_err() {
                    return Err(m.stopped());
                }
                m.trigger.driven = true;
                m.trigger.high_since = Some(m.cycles);
            }
        }
        Ok(m)
    }

    /// The cycle at which a run that started from `origin` fails.
    pub(crate) fn last_cycle<C: Core>(&self, origin: &Machine<C, One>) -> u64 {
        origin.cycles.saturating_add(self.limit)
    }

    /// The bytes that the firmware sent, or that a call was to read.
    pub(crate) fn reply<C: Core, W: Word, O: Observer>(&self, m: &Machine<C, W, O>) -> Vec<W> {
        match self.start {
            Start::Serial(_) => m.serial.sent.clone(),
            Start::Call { read, ref results, .. } => {
                let mut bytes = self.read(m, read);
                for &index in results.iter().filter(|&&index| index < C::REGISTERS.len()) {
                    let value = C::register(&m.snapshot(), index);
                    bytes.extend((0..C::REGISTERS[index].1 / 8).map(|byte| (value >> (8 * byte)) & 0xFF));
                }
                bytes
            }
        }
    }

    fn read<C: Core, W: Word, O: Observer>(&self, m: &Machine<C, W, O>, last: (u32, u32)) -> Vec<W> {
        let bytes =
            |(start, size): (u32, u32)| (0..size).map_while(move |i| m.peek(start.wrapping_add(i), 1));
        self.read_first.iter().copied().chain([last]).flat_map(bytes).collect()
    }

    /// What the first `lanes` lanes of `m` have left.
    pub(crate) fn outcomes<C: Core, W: Word, O: Observer>(
        &self,
        m: &Machine<C, W, O>,
        lanes: usize,
    ) -> Vec<Outcome> {
        let reply = self.reply(m);
        let (returned, finished) = match self.start {
            Start::Serial(_) => (W::splat(0), m.serial.is_idle()),
            Start::Call { .. } => (C::returned(&m.snapshot()), m.pc == C::HOST),
        };
        let outcome = |lane| Outcome {
            reply: reply.iter().map(|byte| byte.lane(lane) as u8).collect(),
            returned: returned.lane(lane),
            cycles: m.trigger.cycles + m.trigger.high_since.map_or(0, |since| m.cycles - since),
            lowest_stack: m.lowest_stack,
            finished,
            failure: None,
        };
        (0..lanes).map(outcome).collect()
    }
}
