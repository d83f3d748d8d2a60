//! Follows secrets through one run, and notes the registers and RAM that it uses.

use std::collections::{BTreeMap, BTreeSet};

use lanes::{One, Tainted};

use crate::run::{Code, NO_BREAKPOINT, Pause, Progress};
use crate::{Core, Job, Machine, Observer, Outcome, Step, Word};

/// What a value steers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependence {
    /// A conditional branch, or the target of a jump.
    Branch,
    /// Whether the next instruction, or one in an IT block, is executed.
    Skip,
    Address,
    /// The line of a cache that is read, and with it how long this read and later ones take.
    Cache,
    /// How long an instruction takes.
    VariableTime,
    /// A peripheral's setting.
    Peripheral,
    /// Nothing: the firmware marked the value as public.
    Declassified,
}

impl Dependence {
    pub fn name(self) -> &'static str {
        ["branch", "skip", "address", "cache", "variable-time", "peripheral", "declassified"][self as usize]
    }
}

#[derive(Clone, Default)]
pub(crate) struct Log {
    declassified: Option<u32>,
    pub findings: BTreeMap<(u32, Dependence), u64>,
    /// A flag for each byte of the main RAM, or empty while nobody asks.
    touched: Vec<bool>,
    /// The bytes of the other RAMs that were used since somebody asked.
    touched_elsewhere: BTreeSet<u32>,
    /// The address of the first load or store since this was cleared.
    pub accessed: Option<u32>,
    /// How many more accesses to what is not modelled are to be passed over.
    pub excuses: u32,
}

impl Log {
    pub fn new(declassified: Option<u32>) -> Self {
        Self { declassified, ..Self::default() }
    }
}

impl<C: Core, W: Word, O: Observer> Machine<C, W, O> {
    /// Reports the current instruction if `value` is secret. [`Machine::uniform`] does it by itself.
    #[inline(always)]
    pub fn depends(&mut self, value: W, dependence: Dependence) {
        self.depends_at(self.at, value, dependence);
    }

    /// [`Machine::depends`], where another instruction is the better one to show.
    #[inline(always)]
    pub fn depends_at(&mut self, address: u32, value: W, dependence: Dependence) {
        if value.secret_bits() != 0 {
            *self.log.findings.entry((address, dependence)).or_default() += 1;
        }
    }

    #[inline(always)]
    pub fn instruction_address(&self) -> u32 {
        self.at
    }

    #[inline(always)]
    pub(crate) fn declassify(&mut self, address: u32, value: W) -> W {
        if W::TAINTED && self.log.declassified == Some(address) {
            self.depends(value.with_secret_bits(1), Dependence::Declassified);
            return value.with_secret_bits(0);
        }
        value
    }

    /// What an access to a peripheral gave, or `instead` if it failed and the log has an excuse left.
    #[inline(always)]
    pub(crate) fn excused<T>(&mut self, access: Step<T>, instead: T) -> Step<T> {
        if W::TAINTED && access.is_err() && self.log.excuses > 0 {
            self.log.excuses -= 1;
            self.reason = None;
            return Ok(instead);
        }
        access
    }

    #[inline(always)]
    pub(crate) fn touch(&mut self, address: u32, size: u32) {
        if W::TAINTED {
            self.log.accessed.get_or_insert(address);
            let offset = address.wrapping_sub(self.ram.range().start) as usize;
            if let Some(bytes) = self.log.touched.get_mut(offset..offset + size as usize) {
                bytes.fill(true);
            } else if !self.log.touched.is_empty() && self.ram.holds(address, size) {
                self.log.touched_elsewhere.extend(address..address + size);
            }
        }
    }
}

pub struct AuditPlan {
    /// The function to follow, from its entry to its return.
    pub entry: u32,
    /// Stretches of RAM that are secret at its entry: address and size.
    pub secrets: Vec<(u32, u32)>,
    /// Two instructions within it, between which usage is noted. Otherwise, all of it.
    pub span: Option<(u32, u32)>,
}

#[derive(Default)]
pub struct Audit {
    /// Each instruction that depended on a secret, and how often.
    pub findings: Vec<(u32, Dependence, u64)>,
    /// Whether the function was entered, passed through its span and returned.
    pub complete: bool,
    /// The span in cycles from the start of the run.
    pub span: (u64, u64),
    /// The bytes of RAM that were read or written in the span.
    pub ram: Vec<u32>,
    /// The registers that changed in the span.
    pub registers: Vec<usize>,
    /// Whether what the run left was still marked secret: the proof that the marks were followed.
    pub secret_output: bool,
    pub outcome: Outcome,
}

pub(crate) fn audit<C: Core>(
    code: &Code<C>,
    origin: &Machine<C, One>,
    job: &Job,
    run: usize,
    plan: &AuditPlan,
) -> Audit {
    let mut audit = Audit::default();
    let limit = job.last_cycle(origin);
    let ended = job.begin::<C, Tainted>(code, origin, &[run]).and_then(|mut m| {
        let followed = follow(&mut m, code, limit, plan, &mut audit);
        audit.findings = m.log.findings.iter().map(|(&(pc, kind), &count)| (pc, kind, count)).collect();
        audit.complete = followed?;
        m.finish(code, limit)?;
        audit.secret_output = job.reply(&m).iter().any(|byte| byte.secret_bits() != 0);
        Ok(job.outcomes(&m, 1).remove(0))
    });
    audit.outcome = ended.unwrap_or_else(Outcome::failed);
    audit.span = (audit.span.0.saturating_sub(origin.cycles), audit.span.1.saturating_sub(origin.cycles));
    audit
}

fn follow<C: Core>(
    m: &mut Machine<C, Tainted>,
    code: &Code<C>,
    limit: u64,
    plan: &AuditPlan,
    audit: &mut Audit,
) -> Progress<Tainted, bool> {
    let reach =
        |m: &mut Machine<C, Tainted>, pc| Ok(m.run_until(code, u64::MAX, pc, limit)? == Pause::Breakpoint);
    if !reach(m, plan.entry)? {
        return Ok(false);
    }
    let exit = C::return_address(m);
    m.log.findings.clear();
    for address in plan.secrets.iter().flat_map(|&(start, size)| start..start.saturating_add(size)) {
        let Some(byte) = m.ram.read(address, 1) else { return Ok(false) };
        m.ram.write(address, 1, byte.with_secret_bits(0xFF));
    }
    let (begin, end) = plan.span.unwrap_or((plan.entry, exit));
    if !reach(m, begin)? {
        return Ok(false);
    }
    audit.span.0 = m.cycles;
    m.log.touched = vec![false; m.ram.range().len()];
    let initial: Vec<u32> = (0..C::REGISTERS.len()).map(|i| C::register(m, i).first()).collect();
    let mut unchanged: Vec<usize> = (0..initial.len()).collect();
    // Looking every few cycles is enough to see which registers a long computation uses.
    while m.run_until(code, m.cycles + 13, end, limit)? == Pause::Deadline {
        unchanged.retain(|&i| C::register(m, i).first() == initial[i]);
    }
    audit.span.1 = m.cycles;
    audit.registers = (0..initial.len()).filter(|i| !unchanged.contains(i)).collect();
    audit.ram =
        m.ram.range().zip(&m.log.touched).filter_map(|(address, &used)| used.then_some(address)).collect();
    audit.ram.extend(&m.log.touched_elsewhere);
    Ok(m.pc == end && reach(m, exit)?)
}

/// The instruction behind each cycle of a window. It is shorter if the trigger falls first.
pub(crate) fn program_counters<C: Core>(
    m: &mut Machine<C, One>,
    code: &Code<C>,
    limit: u64,
    (skip, cycles): (u64, u64),
) -> Progress<One, Vec<u32>> {
    let mut counters = Vec::new();
    let Some(rise) = m.await_trigger(code, limit)? else { return Ok(counters) };
    let first = rise.saturating_add(skip);
    let mut pause = m.advance_within(code, first, NO_BREAKPOINT, limit)?;
    loop {
        counters.resize(m.cycles.saturating_sub(first).min(cycles) as usize, m.at);
        if pause != Pause::Deadline || counters.len() as u64 == cycles {
            return Ok(counters);
        }
        pause = m.advance_within(code, m.cycles + 1, NO_BREAKPOINT, limit)?;
    }
}
