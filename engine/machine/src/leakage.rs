//! What one clock cycle draws: a level for its class, plus weighted counts of the bits that are set, or that
//! flip, on each bus. A bus keeps its value until it is next driven.
//!
//! In one cycle a core drives each bus at most once and overwrites at most two registers, and then ticks.

use lanes::BitWeight;

use crate::aligned::Samples;
use crate::state::REGS;
use crate::{Core, Machine, Word};

/// Decides at compile time whether a machine computes its leakage.
pub trait Observer: Send + Sync + 'static {
    const LEAKS: bool;
}

pub struct Quiet;
pub struct Leaky;

impl Observer for Quiet {
    const LEAKS: bool = false;
}

impl Observer for Leaky {
    const LEAKS: bool = true;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Alu,
    /// Division too.
    Multiply,
    Load,
    Store,
    Branch,
    /// A cycle that only waits, fetches or computes an address.
    Stall,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Model {
    pub(crate) levels: [i16; 6],
    operand: [BitWeight; 2],
    result: [BitWeight; 2],
    memory: [BitWeight; 2],
    address_flips: BitWeight,
    register_flips: BitWeight,
}

impl Model {
    /// `levels` is in the order of [`Class`]. Each pair is the weight of a flipped and of a set bit.
    pub fn new(
        levels: [i16; 6],
        [operand, result, memory]: [[u8; 2]; 3],
        address_flips: u8,
        register_flips: u8,
    ) -> Result<Self, String> {
        let sum = |weights: &[u8]| weights.iter().copied().map(u32::from).sum::<u32>();
        let busiest = 2 * (sum(&operand) + sum(&result) + sum(&[register_flips]))
            + sum(&memory)
            + sum(&[address_flips]);
        if busiest > u32::from(BitWeight::MAX) {
            return Err(format!(
                "the weights of one cycle add up to {busiest}, and {} is the most",
                BitWeight::MAX
            ));
        }
        Ok(Self {
            levels,
            operand: operand.map(BitWeight::new),
            result: result.map(BitWeight::new),
            memory: memory.map(BitWeight::new),
            address_flips: BitWeight::new(address_flips),
            register_flips: BitWeight::new(register_flips),
        })
    }
}

pub(crate) struct Buses<W> {
    pub model: Model,
    /// `W::LANES` levels for each cycle.
    pub tile: Samples,
    pub filled: usize,
    /// The tally of this cycle's weights so far.
    drawn: W,
    operands: [W; 2],
    results: [W; 2],
    data: W,
    address: W,
}

impl<W: Word> Default for Buses<W> {
    fn default() -> Self {
        let zero = W::splat(0);
        let (model, operands, results) = (Model::default(), [zero; 2], [zero; 2]);
        Self {
            model,
            tile: Samples::default(),
            filled: 0,
            drawn: zero,
            operands,
            results,
            data: zero,
            address: zero,
        }
    }
}

#[inline(always)]
fn drive<W: Word>(drawn: &mut W, bus: &mut W, value: W, [flips, ones]: &[BitWeight; 2]) {
    *drawn = drawn.weigh(*bus ^ value, flips).weigh(value, ones);
    *bus = value;
}

impl<C: Core, W: Word, O: Observer> Machine<C, W, O> {
    /// Drives the first (0) or the second (1) operand bus.
    #[inline(always)]
    pub fn operand(&mut self, bus: usize, value: W) {
        if O::LEAKS {
            let b = &mut self.buses;
            drive(&mut b.drawn, &mut b.operands[bus], value, &b.model.operand);
        }
    }

    #[inline(always)]
    pub fn operands(&mut self, first: W, second: W) {
        self.operand(0, first);
        self.operand(1, second);
    }

    /// Drives the result bus of the ALU.
    #[inline(always)]
    pub fn result(&mut self, value: W) {
        self.result_bus(0, value);
    }

    /// Drives the bus that carries the upper half of a long product.
    #[inline(always)]
    pub fn result_high(&mut self, value: W) {
        self.result_bus(1, value);
    }

    #[inline(always)]
    fn result_bus(&mut self, bus: usize, value: W) {
        if O::LEAKS {
            let b = &mut self.buses;
            drive(&mut b.drawn, &mut b.results[bus], value, &b.model.result);
        }
    }

    /// Overwrites a register, which leaks the bits that change.
    #[inline(always)]
    pub fn set(&mut self, index: impl Into<usize>, value: W) {
        let register = &mut self.regs[index.into() % REGS];
        if O::LEAKS {
            let b = &mut self.buses;
            b.drawn = b.drawn.weigh(*register ^ value, &b.model.register_flips);
        }
        *register = value;
    }

    /// Drives the address and the data bus. Loads and stores do it themselves.
    #[inline(always)]
    pub fn memory_bus(&mut self, address: W, data: W) {
        if O::LEAKS {
            let b = &mut self.buses;
            b.drawn = b.drawn.weigh(b.address ^ address, &b.model.address_flips);
            b.address = address;
            drive(&mut b.drawn, &mut b.data, data, &b.model.memory);
        }
    }

    /// Ends a cycle.
    #[inline(always)]
    pub fn tick(&mut self, class: Class) {
        self.cycles += 1;
        if O::LEAKS {
            let b = &mut self.buses;
            b.drawn.total(b.model.levels[class as usize], &mut b.tile[b.filled..][..W::LANES]);
            b.filled += W::LANES;
            b.drawn = W::splat(0);
        }
    }

    /// Adds `count` cycles in which no bus changes. Call it before driving any bus, or after [`Machine::tick`].
    #[inline(always)]
    pub fn idle(&mut self, class: Class, count: u32) {
        self.cycles += u64::from(count);
        if O::LEAKS {
            let b = &mut self.buses;
            for _ in 0..count {
                b.tile[b.filled..][..W::LANES].fill(b.model.levels[class as usize]);
                b.filled += W::LANES;
            }
        }
    }
}
