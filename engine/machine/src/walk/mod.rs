//! One run with marked data, followed from branch to branch. It can be copied, and a copy sent another way.

mod calls;
mod pointers;
mod trail;

use std::collections::BTreeSet;
use std::sync::Arc;

use lanes::{One, Tainted};

use self::calls::Calls;
use self::pointers::Pointers;
pub use self::trail::{Met, Site, Spot, Trail};
use crate::flow::{Chart, Flow, Line};
use crate::run::{Code, NO_BREAKPOINT, Pause, Progress};
use crate::stop::Reason;
use crate::{Core, Dependence, Failure, Job, Kind, Machine, Outcome, Word};

/// How many accesses to what is not modelled a forced walk survives: a few in every step of a ladder.
const EXCUSED_ACCESSES: u32 = 1024;

/// Why a walk has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// It has reached its cycle, and stands before an instruction that ends a block.
    Paused,
    /// The function that it entered has returned.
    Returned,
    /// The call stack has become shallower than was asked.
    Left,
    /// It waits for ever, or was forced and has jumped to where no code is meant to jump.
    Lost,
}

impl Halt {
    pub fn name(self) -> &'static str {
        ["paused", "returned", "left", "lost"][self as usize]
    }
}

pub trait Walk: Send + Sync {
    /// Sets or clears the marks of as much of these bytes as lies in RAM.
    fn mark(&mut self, address: u32, size: u32, marked: bool);
    /// The start of the main RAM, and its bytes.
    fn ram(&self) -> (u32, Vec<u8>);
    /// Runs to the function at `entry`, where the trail begins. It is false if the run ends first.
    fn enter(&mut self, entry: u32) -> Result<bool, Failure>;
    /// Runs on until the cycle `until`, or until fewer than `depth` calls are open.
    fn run(&mut self, until: u64, depth: usize) -> Result<Halt, Failure>;
    /// A copy with an empty trail.
    fn fork(&self) -> Box<dyn Walk>;
    /// Makes the instruction before which it has paused go `way`, once or whenever it runs in this context.
    /// From then on a computed jump may go only to one of `landings`.
    fn force(&mut self, way: u32, always: bool, landings: Arc<BTreeSet<u32>>);
    /// Notes from here on where each marked address is made, which is several times slower.
    fn watch_pointers(&mut self);
    /// Ends the run of `job`, and says whether its reply is still marked.
    fn finish(&mut self, job: &Job) -> Result<(bool, Outcome), Failure>;
    fn cycles(&self) -> u64;
    fn depth(&self) -> usize;
    /// The end of the block that ran last.
    fn spot(&self) -> Spot;
    fn trail(&self) -> &Trail;
}

#[derive(Clone, Copy)]
struct Force {
    spot: Spot,
    way: u32,
    always: bool,
}

pub(crate) struct Walker<C: Core> {
    code: Arc<Code<C>>,
    chart: Arc<Chart>,
    m: Machine<C, Tainted>,
    limit: u64,
    exit: u32,
    calls: Calls,
    spot: Spot,
    forces: Vec<Force>,
    /// Only a walk that was forced has these.
    landings: Option<Arc<BTreeSet<u32>>>,
    pointers: Option<Pointers>,
    trail: Trail,
}

impl<C: Core> Walker<C> {
    /// A walk of the job's first run, with nothing marked.
    pub fn new(
        code: Arc<Code<C>>,
        chart: Arc<Chart>,
        origin: &Machine<C, One>,
        job: &Job,
    ) -> Result<Self, Failure> {
        Ok(Self {
            m: job.begin(&code, origin, &[0]).map_err(Reason::alone)?,
            code,
            chart,
            limit: job.last_cycle(origin),
            exit: C::HOST,
            calls: Calls::default(),
            spot: (0, 0),
            forces: Vec::new(),
            landings: None,
            pointers: None,
            trail: Trail::default(),
        })
    }

    fn step(&mut self) -> Progress<Tainted> {
        let (here, until) = ((self.calls.context(), self.m.pc), self.m.cycles + 1);
        self.m.log.accessed = None;
        let pause = self.m.run_until(&self.code, until, NO_BREAKPOINT, self.limit);
        if let Some(pointers) = &mut self.pointers {
            let is_secret = self.m.log.findings.contains_key(&(here.1, Dependence::Address));
            if let Some(made) = pointers.follow(&self.m, here, is_secret) {
                self.trail.made.entry(here).or_insert(made);
            }
        }
        pause
    }

    /// Runs the instructions before `end`, none of which can branch.
    fn run_straight(&mut self, end: u32) -> Progress<Tainted> {
        if self.pointers.is_none() {
            return self.m.run_until(&self.code, u64::MAX, end, self.limit);
        }
        while self.m.pc != end {
            if self.step()? == Pause::Done {
                return Ok(Pause::Done);
            }
        }
        Ok(Pause::Breakpoint)
    }

    fn collect_findings(&mut self, context: u64) {
        while let Some(((address, dependence), times)) = self.m.log.findings.pop_first() {
            let first = Met { times: 0, cycle: self.m.cycles };
            self.trail.findings.entry(((context, address), dependence)).or_insert(first).times += times;
        }
    }

    /// Runs the instruction that ends a block, and notes at `site` which way it went.
    fn turn(&mut self, line: Line, site: usize) -> Progress<Tainted, Option<Halt>> {
        let (pc, cycle) = (self.m.pc, self.m.cycles);
        let next = pc + line.length;
        let forced = self.forces.iter().find(|force| force.spot == self.spot).map(|force| force.way);
        self.forces.retain(|force| force.always);

        if let Flow::Guard(_) = line.flow {
            let op = self.code.at(pc).expect("the chart has a line for each instruction");
            let holds = C::guard(&mut self.m, op, forced.map(|way| way == 1));
            self.trail.sites[site].went(Some(holds.first()), holds.secret_bits() != 0, cycle);
            return self.step().map(|_| None);
        }

        let stepped = self.step();
        let decided = [(pc, Dependence::Branch), (pc, Dependence::Skip)];
        let is_marked = decided.iter().any(|key| self.m.log.findings.contains_key(key));
        if let Some(way) = forced {
            self.m.pc = way;
        }
        let target = self.m.pc;
        match line.flow {
            Flow::Branch(_) => self.trail.sites[site].went(Some(target), is_marked, cycle),
            // An IT block has passed over it.
            Flow::Jump(_) | Flow::Call(_) | Flow::ComputedCall | Flow::Return if target == next => {}
            Flow::Jump(_) if target == pc && self.landings.is_some() => return Ok(Some(Halt::Lost)),
            Flow::Jump(_) => self.calls.jump(pc, target, &self.chart),
            Flow::Call(_) => self.calls.push(pc, (!self.chart.tables.contains(&next)).then_some(next)),
            Flow::Return | Flow::ComputedJump if target == self.exit || self.calls.return_to(target) => {}
            Flow::Return | Flow::ComputedJump | Flow::ComputedCall => {
                let may_land = self.landings.as_ref().is_none_or(|landings| landings.contains(&target));
                let arrives = forced.is_some() || (stepped.is_ok() && may_land);
                self.trail.sites[site].went(arrives.then_some(target), is_marked, cycle);
                if forced.is_some() || !may_land {
                    // The target was read from beyond a table, or from a stack that was overrun.
                    self.m.log.findings.remove(&decided[0]);
                }
                if !arrives && self.landings.is_some() {
                    return Ok(Some(Halt::Lost));
                }
                match line.flow {
                    Flow::ComputedCall => self.calls.push(pc, Some(next)),
                    _ => self.calls.jump(pc, target, &self.chart),
                }
            }
            Flow::Next | Flow::Guard(_) | Flow::Stop => {}
        }
        if forced.is_some() { Ok(None) } else { stepped.map(|_| None) }
    }

    fn run_block(&mut self, until: u64) -> Progress<Tainted, Option<Halt>> {
        let (context, start) = (self.calls.context(), self.m.pc);
        let Some(Line { end, .. }) = self.chart.at(start) else {
            self.m.fail(Kind::Unmapped, format_args!("a jump to {start:#x}, where there is no code"));
            return Err(self.m.stopped());
        };
        let pause = self.run_straight(end);
        let arrived = matches!(pause, Ok(Pause::Breakpoint));
        self.spot = (context, if arrived { end } else { self.m.at.clamp(start, end) });
        let site = self.trail.visit(self.spot, start, &self.calls);
        if pause? != Pause::Breakpoint {
            return Ok(Some(Halt::Lost));
        }
        if self.m.cycles >= until {
            return Ok(Some(Halt::Paused));
        }
        self.turn(self.chart.at(end).expect("a block ends in its stretch of code"), site)
    }
}

impl<C: Core> Walk for Walker<C> {
    fn mark(&mut self, address: u32, size: u32, marked: bool) {
        for ram in self.m.ram.ranges() {
            for address in address.max(ram.start)..address.saturating_add(size).min(ram.end) {
                let byte = self.m.ram.read(address, 1).expect("the address is in RAM");
                self.m.ram.write(address, 1, byte.with_secret_bits(if marked { 0xFF } else { 0 }));
            }
        }
    }

    fn ram(&self) -> (u32, Vec<u8>) {
        let ram = &self.m.ram;
        let bytes = ram.range().filter_map(|address| ram.read(address, 1)).map(|byte| byte.first() as u8);
        (ram.range().start, bytes.collect())
    }

    fn enter(&mut self, entry: u32) -> Result<bool, Failure> {
        let pause = self.m.run_until(&self.code, u64::MAX, entry, self.limit).map_err(Reason::alone)?;
        self.exit = C::return_address(&self.m);
        self.m.log.findings.clear();
        Ok(pause == Pause::Breakpoint)
    }

    fn run(&mut self, until: u64, depth: usize) -> Result<Halt, Failure> {
        loop {
            if self.m.pc == self.exit {
                return Ok(Halt::Returned);
            }
            if self.calls.depth() < depth {
                return Ok(Halt::Left);
            }
            let context = self.calls.context();
            let halt = self.run_block(until);
            self.collect_findings(context);
            if let Some(halt) = halt.map_err(Reason::alone)? {
                return Ok(halt);
            }
        }
    }

    fn fork(&self) -> Box<dyn Walk> {
        Box::new(Self {
            code: self.code.clone(),
            chart: self.chart.clone(),
            m: self.m.snapshot(),
            calls: self.calls.clone(),
            forces: self.forces.clone(),
            landings: self.landings.clone(),
            pointers: self.pointers.clone(),
            trail: Trail::default(),
            ..*self
        })
    }

    fn force(&mut self, way: u32, always: bool, landings: Arc<BTreeSet<u32>>) {
        self.forces.insert(0, Force { spot: self.spot, way, always });
        self.landings = Some(landings);
        self.m.log.excuses = EXCUSED_ACCESSES;
    }

    fn watch_pointers(&mut self) {
        self.pointers = Some(Pointers::default());
    }

    fn finish(&mut self, job: &Job) -> Result<(bool, Outcome), Failure> {
        self.m.finish(&self.code, self.limit).map_err(Reason::alone)?;
        let is_marked = job.reply(&self.m).iter().any(|byte| byte.secret_bits() != 0);
        Ok((is_marked, job.outcomes(&self.m, 1).remove(0)))
    }

    fn cycles(&self) -> u64 {
        self.m.cycles
    }

    fn depth(&self) -> usize {
        self.calls.depth()
    }

    fn spot(&self) -> Spot {
        self.spot
    }

    fn trail(&self) -> &Trail {
        &self.trail
    }
}
