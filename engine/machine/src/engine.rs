//! A loaded image, behind an interface that hides which core runs it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use lanes::{Level, One};

use crate::chip::Flash;
use crate::live::Single;
use crate::lockstep::{Batch, share};
use crate::run::Code;
use crate::stop::Reason;
use crate::walk::Walker;
use crate::{Audit, AuditPlan, Chip, Core, Failure, Injection, Job, Live, Machine, Outcome, Recording};
use crate::{Chart, Walk, audit, inject};

/// Every run starts from one snapshot: the chip at power-on, or after [`Simulator::boot`].
pub trait Simulator: Send + Sync {
    /// Names and widths.
    fn registers(&self) -> &'static [(&'static str, u32)];
    /// Runs from the reset vector until the firmware waits for its first byte.
    fn boot(&mut self, limit: u64) -> Result<(), Failure>;
    /// Makes the first run, and keeps what that leaves in RAM for all later ones. A failure changes nothing.
    fn keep(&mut self, job: &Job) -> Result<(), Failure>;
    fn run(&self, job: &Job, recording: Option<&Recording>) -> Vec<Outcome>;
    /// The instruction behind each cycle of a window of the first run.
    fn program_counters(&self, job: &Job, skip: u64, cycles: u64) -> Result<Vec<u32>, Failure>;
    fn audit(&self, job: &Job, plan: &AuditPlan) -> Vec<Audit>;
    /// The flow of the code, whose functions have these extents, and in which data starts at `tables`.
    fn chart(&self, functions: Vec<Range<u32>>, tables: BTreeSet<u32>) -> Chart;
    /// A walk of the first run, which has not begun.
    fn walk(&self, job: &Job, chart: Arc<Chart>) -> Result<Box<dyn Walk>, Failure>;
    /// The instruction and the address of each write to a peripheral that any run so far has had ignored.
    fn ignored_writes(&self) -> Vec<(u32, u32)>;
    fn can_inject(&self, injection: &Injection) -> bool;
    /// For each injection into the first run, the instruction that it struck and what came of it.
    fn inject(&self, job: &Job, injections: &[Injection]) -> Result<Vec<(u32, Outcome)>, Failure>;
    fn live(&self) -> Box<dyn Live>;
    /// A machine that is about to make the first run.
    fn begin(&self, job: &Job) -> Result<Box<dyn Live>, Failure>;
}

struct Engine<C: Core> {
    code: Arc<Code<C>>,
    origin: Machine<C, One>,
}

/// Powers a chip on, with these segments (address and bytes) in its flash and in its RAM.
pub fn load<C: Core>(
    chip: &Chip,
    flash: &[(u32, Vec<u8>)],
    ram: &[(u32, Vec<u8>)],
) -> Result<Box<dyn Simulator>, String> {
    chip.check()?;
    let control = C::control(chip)?;
    let flash = Arc::new(Flash::new(chip, flash)?);
    let mut origin = Machine::<C, One>::new(chip, control, flash);
    for (address, bytes) in ram {
        let outside = || format!("{} bytes at {address:#x} lie outside the chip's RAM", bytes.len());
        origin.ram.fill(*address, bytes).ok_or_else(outside)?;
    }
    let code = Arc::new(Code::new(&origin, &chip.more.code));
    Ok(Box::new(Engine { code, origin }))
}

impl<C: Core> Simulator for Engine<C> {
    fn registers(&self) -> &'static [(&'static str, u32)] {
        C::REGISTERS
    }

    fn boot(&mut self, limit: u64) -> Result<(), Failure> {
        let m = &mut self.origin;
        C::reset(m).map_err(|_| m.stopped()).and_then(|()| m.finish(&self.code, limit)).map_err(Reason::alone)
    }

    fn keep(&mut self, job: &Job) -> Result<(), Failure> {
        let mut m = job.begin::<C, One>(&self.code, &self.origin, &[0]).map_err(Reason::alone)?;
        m.finish(&self.code, job.last_cycle(&self.origin)).map_err(Reason::alone)?;
        self.origin.ram = m.ram;
        Ok(())
    }

    fn run(&self, job: &Job, recording: Option<&Recording>) -> Vec<Outcome> {
        let level = recording.map_or_else(Level::best, |recording| recording.level);
        level.with_word(Batch { code: &self.code, origin: &self.origin, job, recording })
    }

    fn program_counters(&self, job: &Job, skip: u64, cycles: u64) -> Result<Vec<u32>, Failure> {
        let limit = job.last_cycle(&self.origin);
        let mut m = job.begin(&self.code, &self.origin, &[0]).map_err(Reason::alone)?;
        audit::program_counters(&mut m, &self.code, limit, (skip, cycles)).map_err(Reason::alone)
    }

    fn audit(&self, job: &Job, plan: &AuditPlan) -> Vec<Audit> {
        let one = |run| vec![(run, audit::audit(&self.code, &self.origin, job, run, plan))];
        let mut audits = share((0..job.runs).collect(), job.threads, &one);
        audits.sort_by_key(|(run, _)| *run);
        audits.into_iter().map(|(_, audit)| audit).collect()
    }

    fn chart(&self, functions: Vec<Range<u32>>, tables: BTreeSet<u32>) -> Chart {
        Chart::new(&self.code, functions, tables)
    }

    fn walk(&self, job: &Job, chart: Arc<Chart>) -> Result<Box<dyn Walk>, Failure> {
        Ok(Box::new(Walker::new(self.code.clone(), chart, &self.origin, job)?))
    }

    fn ignored_writes(&self) -> Vec<(u32, u32)> {
        self.origin.unmodelled.writes().iter().copied().collect()
    }

    fn can_inject(&self, injection: &Injection) -> bool {
        injection.glitch.is_possible(&self.origin)
    }

    fn inject(&self, job: &Job, injections: &[Injection]) -> Result<Vec<(u32, Outcome)>, Failure> {
        inject::inject(&self.code, &self.origin, job, injections).map_err(Reason::alone)
    }

    fn live(&self) -> Box<dyn Live> {
        Box::new(Single { code: self.code.clone(), m: self.origin.snapshot() })
    }

    fn begin(&self, job: &Job) -> Result<Box<dyn Live>, Failure> {
        let m = job.begin(&self.code, &self.origin, &[0]).map_err(Reason::alone)?;
        Ok(Box::new(Single { code: self.code.clone(), m }))
    }
}
