//! How a core tells of what its buses carry.
//!
//! In one cycle a core drives each bus at most once and overwrites at most two registers, and then ticks.
//! Only [`Machine::multiply_accumulate`] overwrites three.

use super::Class;
use crate::state::REGS;
use crate::{Core, Machine, Word};

/// Decides at compile time what becomes of the values on a machine's buses.
pub trait Observer: Send + Sync + 'static {
    /// Whether it follows the ports and the words of RAM, which takes extra work to find.
    const SEES_ALL: bool = false;
    type Buses<W: Word>: Buses<W>;
}

/// What an observer keeps. The methods of [`Machine`] below say what each event means.
pub trait Buses<W: Word>: Default + Send + Sync {
    #[inline(always)]
    fn operand(&mut self, _bus: usize, _value: W) {}
    #[inline(always)]
    fn port(&mut self, _bus: usize, _value: W) {}
    #[inline(always)]
    fn result(&mut self, _bus: usize, _value: W) {}
    #[inline(always)]
    fn compute(&mut self, [first, second]: [W; 2], result: W) {
        self.operand(0, first);
        self.operand(1, second);
        self.result(0, result);
    }
    #[inline(always)]
    fn register(&mut self, _old: W, _new: W) {}
    #[inline(always)]
    fn third_register(&mut self, old: W, new: W) {
        self.register(old, new);
    }
    #[inline(always)]
    fn memory(&mut self, _address: W, _data: W, _is_store: bool) {}
    #[inline(always)]
    fn ram_word(&mut self, _word: W) {}
    #[inline(always)]
    fn cell(&mut self, _changed: W) {}
    #[inline(always)]
    fn tick(&mut self, _class: Class) {}
    #[inline(always)]
    fn idle(&mut self, _class: Class, _count: u32) {}
}

/// Computes no leakage.
pub struct Quiet;

impl Observer for Quiet {
    type Buses<W: Word> = ();
}

impl<W: Word> Buses<W> for () {}

impl<C: Core, W: Word, O: Observer> Machine<C, W, O> {
    /// Drives the first (0) or the second (1) operand bus, and its port.
    #[inline(always)]
    pub fn operand(&mut self, bus: usize, value: W) {
        self.buses.operand(bus, value);
    }

    #[inline(always)]
    pub fn operands(&mut self, first: W, second: W) {
        self.operand(0, first);
        self.operand(1, second);
    }

    /// Drives a port alone, with the base (0) or the offset (1) of an address. Call it before a cycle's operands.
    #[inline(always)]
    pub fn port(&mut self, bus: usize, value: W) {
        self.buses.port(bus, value);
    }

    /// Drives the result bus of the ALU.
    #[inline(always)]
    pub fn result(&mut self, value: W) {
        self.buses.result(0, value);
    }

    /// Drives both operand buses and the result bus, which is quicker than one by one.
    #[inline(always)]
    pub fn compute(&mut self, operands: [W; 2], result: W) {
        self.buses.compute(operands, result);
    }

    /// Drives the bus that carries the upper half of a long product.
    #[inline(always)]
    pub fn result_high(&mut self, value: W) {
        self.buses.result(1, value);
    }

    /// Overwrites a register, which leaks the bits that change.
    #[inline(always)]
    pub fn set(&mut self, index: impl Into<usize>, value: W) {
        let register = &mut self.regs[index.into() % REGS];
        self.buses.register(*register, value);
        *register = value;
    }

    /// Drives the address and the data buses of a load. [`Machine::load`] does it by itself.
    #[inline(always)]
    pub fn load_bus(&mut self, address: W, data: W) {
        self.buses.memory(address, data, false);
    }

    /// Drives the address and the data buses of a store. [`Machine::store`] does it by itself.
    #[inline(always)]
    pub fn store_bus(&mut self, address: W, data: W) {
        self.buses.memory(address, data, true);
    }

    /// Ends a cycle.
    #[inline(always)]
    pub fn tick(&mut self, class: Class) {
        self.cycles += 1;
        self.buses.tick(class);
    }

    /// Adds `count` cycles in which no bus changes. Call it before driving any bus but the ports, which then
    /// belong to the first of these cycles, or after [`Machine::tick`].
    #[inline(always)]
    pub fn idle(&mut self, class: Class, count: u32) {
        self.cycles += u64::from(count);
        self.buses.idle(class, count);
    }
}
