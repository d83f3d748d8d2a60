//! The state of a chip, for one run or for several in lock-step. A clone is a snapshot.

use std::fmt::Arguments;
use std::sync::Arc;

use crate::audit::{Dependence, Log};
use crate::chip::Flash;
use crate::mac::Mode;
use crate::pins::{Serial, Trigger};
use crate::ram::Ram;
use crate::stop::Reason;
use crate::unmodelled::Unmodelled;
use crate::{Chip, Core, Failure, Kind, Observer, Quiet, Step, Stop, Word};

pub(crate) const REGS: usize = 64;

pub struct Machine<C: Core, W: Word, O: Observer = Quiet> {
    /// Registers, flags and whatever else holds data, laid out as the core likes. All start at zero.
    /// Writing here leaks nothing: [`Machine::set`] does.
    pub regs: [W; REGS],
    pub control: C::Control,
    /// In bytes.
    pub pc: u32,
    /// Cycles since power-on, which [`Machine::tick`] counts.
    pub cycles: u64,
    /// The address of the instruction being executed.
    pub(crate) at: u32,
    /// The run loop returns once `cycles` reaches this. An event that needs the host sets it to 0.
    pub(crate) deadline: u64,
    pub(crate) ram: Ram<W>,
    pub(crate) flash: Arc<Flash>,
    pub(crate) serial: Serial<W>,
    pub(crate) trigger: Trigger,
    pub(crate) mac: Mode,
    pub(crate) unmodelled: Unmodelled,
    pub(crate) buses: O::Buses<W>,
    pub(crate) stack_limit: u32,
    pub(crate) lowest_stack: u32,
    pub(crate) log: Log,
    pub(crate) reason: Option<Reason<W>>,
}

impl<C: Core, W: Word, O: Observer> Machine<C, W, O> {
    pub(crate) fn new(chip: &Chip, control: C::Control, flash: Arc<Flash>) -> Self {
        Self {
            regs: [W::splat(0); REGS],
            mac: Mode::new(C::mac_register(&control)),
            control,
            pc: 0,
            cycles: 0,
            at: 0,
            deadline: 0,
            ram: Ram::new(&chip.ram, &chip.more.ram),
            unmodelled: Unmodelled::new(&chip.more.peripherals),
            flash,
            serial: Serial::default(),
            trigger: Trigger::default(),
            buses: Default::default(),
            stack_limit: chip.stack_limit,
            lowest_stack: u32::MAX,
            log: Log::new(chip.declassified),
            reason: None,
        }
    }

    /// A copy with another kind of word, or another observer.
    #[inline(always)]
    pub(crate) fn map<V: Word, P: Observer>(&self, convert: impl Fn(W) -> V + Copy) -> Machine<C, V, P> {
        Machine {
            regs: self.regs.map(convert),
            control: self.control.clone(),
            pc: self.pc,
            cycles: self.cycles,
            at: self.at,
            deadline: self.deadline,
            ram: self.ram.map(convert),
            flash: self.flash.clone(),
            serial: self.serial.map(convert),
            trigger: self.trigger,
            mac: self.mac.clone(),
            unmodelled: self.unmodelled.clone(),
            buses: Default::default(),
            stack_limit: self.stack_limit,
            lowest_stack: self.lowest_stack,
            log: self.log.clone(),
            reason: None,
        }
    }

    pub(crate) fn snapshot<P: Observer>(&self) -> Machine<C, W, P> {
        self.map(|word| word)
    }

    #[inline(always)]
    pub fn reg(&self, index: impl Into<usize>) -> W {
        self.regs[index.into() % REGS]
    }

    /// The value that all lanes hold, for a branch, a jump, a delay or a peripheral's setting.
    /// If the lanes differ they part, and each group runs again by itself. If it is secret, that is a finding.
    #[inline(always)]
    pub fn uniform(&mut self, value: W, dependence: Dependence) -> Step<u32> {
        self.depends(value, dependence);
        if value.is_uniform() { Ok(value.first()) } else { Err(self.diverge(value)) }
    }

    #[cold]
    #[inline(never)]
    fn diverge(&mut self, value: W) -> Stop {
        self.reason = Some(Reason::Diverged(value));
        Stop(())
    }

    /// Ends the run with an error: `return Err(m.fail(Kind::Opcode, format_args!("...")))`.
    /// The message need not name the instruction's address.
    #[cold]
    #[inline(never)]
    pub fn fail(&mut self, kind: Kind, message: Arguments) -> Stop {
        self.reason = Some(Reason::Failed(Failure { kind, pc: self.at, message: message.to_string() }));
        Stop(())
    }

    /// Call it with the lowest address in use whenever the stack may have grown.
    #[inline(always)]
    pub fn check_stack(&mut self, lowest: u32) -> Step {
        if lowest < self.lowest_stack { self.deepen_stack(lowest) } else { Ok(()) }
    }

    #[cold]
    #[inline(never)]
    fn deepen_stack(&mut self, lowest: u32) -> Step {
        self.lowest_stack = lowest;
        let limit = self.stack_limit;
        if lowest >= limit {
            return Ok(());
        }
        Err(self
            .fail(Kind::Stack, format_args!("the stack reached {lowest:#x}, in the data below {limit:#x}")))
    }
}
