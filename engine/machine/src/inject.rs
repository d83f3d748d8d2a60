//! Faults: each is applied to a snapshot of one healthy run.

use lanes::One;

use crate::lockstep::share;
use crate::run::{Code, NO_BREAKPOINT, Progress};
use crate::{Core, Job, Machine, Outcome};

#[derive(Clone, Copy, Debug)]
pub enum Glitch {
    Skip,
    /// An index into the core's registers.
    Register {
        index: usize,
        bit: u32,
    },
    Memory {
        address: u32,
        bit: u32,
    },
}

/// A glitch that strikes before the first instruction to start at or after `cycle`, counted from the run's start.
#[derive(Clone, Copy, Debug)]
pub struct Injection {
    pub cycle: u64,
    pub glitch: Glitch,
}

impl Glitch {
    pub(crate) fn is_possible<C: Core>(self, m: &Machine<C, One>) -> bool {
        match self {
            Self::Skip => true,
            Self::Register { index, bit } => C::REGISTERS.get(index).is_some_and(|&(_, width)| bit < width),
            Self::Memory { address, bit } => m.ram.holds(address, 1) && bit < 8,
        }
    }

    fn strike<C: Core>(self, m: &mut Machine<C, One>, code: &Code<C>) -> Option<()> {
        match self {
            Self::Skip => C::skip(m, code.at(m.pc)?),
            Self::Register { index, bit } => C::set_register(m, index, C::register(m, index) ^ (1 << bit)),
            Self::Memory { address, bit } => m.ram.write(address, 1, m.ram.read(address, 1)? ^ (1 << bit))?,
        }
        Some(())
    }
}

/// For each injection into the job's first run, the instruction that it struck and what came of it.
pub(crate) fn inject<C: Core>(
    code: &Code<C>,
    origin: &Machine<C, One>,
    job: &Job,
    injections: &[Injection],
) -> Progress<One, Vec<(u32, Outcome)>> {
    let limit = job.last_cycle(origin);
    let mut order: Vec<usize> = (0..injections.len()).collect();
    order.sort_by_key(|&i| injections[i].cycle);
    let mut healthy = job.begin::<C, One>(code, origin, &[0])?;
    if healthy.unmodelled.is_in_use() {
        // Only what the healthy run writes to peripherals is ignored. A stray write is a crash.
        let mut whole: Machine<C, One> = healthy.snapshot();
        whole.unmodelled = healthy.unmodelled.apart();
        // Where the healthy run fails, the faulted ones show it.
        whole.finish(code, limit).ok();
        healthy.unmodelled = whole.unmodelled.closed();
    }
    let mut results = Vec::new();
    // A few hundred snapshots at a time bound the memory.
    for part in order.chunks(256) {
        let mut snapshots = Vec::new();
        for &i in part {
            healthy.run_until(
                code,
                origin.cycles.saturating_add(injections[i].cycle),
                NO_BREAKPOINT,
                limit,
            )?;
            snapshots.push((i, healthy.snapshot()));
        }
        results.extend(share(snapshots, job.threads, &|(i, mut m): (usize, Machine<C, One>)| {
            let pc = m.pc;
            injections[i].glitch.strike(&mut m, code);
            let outcome =
                m.finish(code, limit).map_or_else(Outcome::failed, |()| job.outcomes(&m, 1).remove(0));
            vec![(i, (pc, outcome))]
        }));
    }
    results.sort_by_key(|(i, _)| *i);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
