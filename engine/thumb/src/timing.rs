//! Cycle counts at zero wait states, from Arm DDI 0432C (M0), DDI 0484C (M0+) and DDI 0439D (M4).
//!
//! The M0 and M0+ have the one-cycle multiplier, and `pop {r4, pc}` takes them 5 and 4 cycles.
//! The M4's manual leaves the pipeline refill P open, between 1 and 3.
//! Here it is 2 for a direct branch and 3 for any other, and a 32-bit target that straddles two words adds one.
//! [`Timing::M4Prefetch`] has five changes, which were fitted to traces of an STM32F3 with its prefetch buffer on.
//! [`Timing::M3`] is the M4's but for its multiplier. The M23 borrows the rules of the M0+, and the M33 those of the M4.

use machine::Word;

use crate::instruction::{address_registers, computed_registers, set};
use crate::op::{Address, Fpu, Op, PC, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    M0,
    M0Plus,
    /// The M0+ with the multiply-accumulate extension.
    M0PlusMac,
    M3,
    M4,
    M4Prefetch,
}

/// In a set of registers, the place of the PC stands for a taken branch.
const BRANCHED: u16 = 1 << PC;
/// Among the loaded registers, that place stands for a store that followed a load.
const LOADED_AND_STORED: u16 = 1 << PC;

/// What an instruction costs, and how that depends on the one before it. The `u16`s are sets of registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// On its own, aligned, and not taken if it is a conditional branch.
    cycles: u8,
    /// One cycle hides behind a single load of one of these just before, unless that is one of `waits_for`.
    overlaps: u16,
    /// It leaves [`LOADED_AND_STORED`] if the instruction before loaded one of these.
    follows: u16,
    /// It stalls for a cycle if the instruction before computed one of these.
    waits_for: u16,
    leaves: Pipeline,
}

/// What the last instruction leaves for the next to wait for or to overlap with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pipeline {
    computed: u16,
    loaded: u16,
}

impl Pipeline {
    /// The cycles of the next instruction. Where `may_store` is a constant, the others do less work.
    #[inline(always)]
    pub fn issue(&mut self, cost: Cost, may_store: bool) -> u32 {
        let stalls = self.computed & cost.waits_for != 0;
        let overlaps = (self.loaded & cost.overlaps != 0) & (self.loaded & cost.waits_for == 0);
        let pair = if may_store && self.loaded & cost.follows != 0 { LOADED_AND_STORED } else { 0 };
        *self = Self { loaded: cost.leaves.loaded | pair, ..cost.leaves };
        u32::from(cost.cycles) + u32::from(stalls) - u32::from(overlaps)
    }

    /// Notes that the instruction just issued has changed the PC.
    #[inline(always)]
    pub fn flush(&mut self) {
        *self = Self { computed: BRANCHED, loaded: 0 };
    }
}

impl Cost {
    /// The cost of the same instruction when its IT condition fails.
    pub fn skipped(self) -> Self {
        Self { cycles: 1, waits_for: self.waits_for & BRANCHED, ..Self::default() }
    }
}

impl Timing {
    /// What a conditional branch costs more when it is taken.
    #[inline(always)]
    pub fn refill(self) -> u32 {
        if matches!(self, Self::M0Plus | Self::M0PlusMac) { 1 } else { 2 }
    }

    /// `straddles` says that the instruction has 32 bits and starts in the middle of a word.
    pub fn cost(self, op: Op, straddles: bool) -> Cost {
        match self {
            Self::M3 => with_slow_multiplier(op, m4_cost(op, straddles)),
            Self::M4 => m4_cost(op, straddles),
            Self::M4Prefetch => with_prefetch(op, m4_cost(op, straddles)),
            _ => Cost { cycles: m0_cycles(op, self.refill() as u8), ..Cost::default() },
        }
    }
}

fn is_ordered_or_exclusive(op: Op) -> bool {
    matches!(
        op,
        Op::LoadExclusive { .. }
            | Op::StoreExclusive { .. }
            | Op::LoadAcquire { .. }
            | Op::StoreRelease { .. }
    )
}

fn m0_cycles(op: Op, refill: u8) -> u8 {
    match op {
        Op::Load { .. } | Op::Store { .. } => 2,
        _ if is_ordered_or_exclusive(op) => 2,
        Op::Divide { .. } => 2,
        Op::LoadMultiple { list, .. } | Op::StoreMultiple { list, .. } => {
            1 + list.count_ones() as u8 + if list >> PC == 1 { refill } else { 0 }
        }
        Op::Branch { .. } | Op::BranchExchange { .. } | Op::BranchComputed { .. } => 1 + refill,
        Op::Call { .. } | Op::Barrier | Op::ReadSpecial { .. } | Op::WriteSpecial { .. } => 2 + refill,
        _ => 1,
    }
}

fn m4_cost(op: Op, straddles: bool) -> Cost {
    const DIRECT: u8 = 2;
    const INDIRECT: u8 = 3;
    let cycles = match op {
        Op::Load { .. } | Op::Divide { .. } => 2,
        _ if is_ordered_or_exclusive(op) => 2,
        Op::Store { address: Address::Register { .. }, .. } => 2,
        Op::LoadPair { .. } | Op::StorePair { .. } => 3,
        Op::LoadMultiple { list, .. } | Op::StoreMultiple { list, .. } => {
            1 + list.count_ones() as u8 + if list >> PC == 1 { INDIRECT } else { 0 }
        }
        Op::Branch { .. } | Op::Call { .. } => 1 + DIRECT,
        Op::BranchExchange { .. } | Op::BranchComputed { .. } => 1 + INDIRECT,
        Op::LoadPc { .. } => 2 + INDIRECT,
        Op::TableBranch { .. } => 3 + INDIRECT,
        Op::Fpu(Fpu::PairToCore { .. } | Fpu::PairFromCore { .. }) => 2,
        Op::Fpu(Fpu::Transfer { words, .. } | Fpu::TransferBlock { words, .. }) => 1 + words,
        _ => 1,
    };
    let single = matches!(op, Op::Load { .. } | Op::Store { address: Address::Register { .. }, .. });
    Cost {
        cycles,
        overlaps: if single && !straddles { !LOADED_AND_STORED } else { 0 },
        follows: 0,
        waits_for: address_registers(op) | if straddles { BRANCHED } else { 0 },
        leaves: Pipeline {
            computed: computed_registers(op),
            loaded: if let Op::Load { rt, .. } = op { set(&[rt]) } else { 0 },
        },
    }
}

/// A load overlaps with a load and a store in a row. An unconditional branch, a call and a branch through a
/// register each take a cycle less. A branch's target may straddle two words at no cost.
fn with_prefetch(op: Op, mut cost: Cost) -> Cost {
    match op {
        Op::Load { .. } if cost.overlaps != 0 => cost.overlaps |= LOADED_AND_STORED,
        Op::Store { .. } => cost.follows = !LOADED_AND_STORED,
        Op::Branch { .. } | Op::Call { .. } | Op::BranchExchange { .. } | Op::BranchComputed { .. } => {
            cost.cycles -= 1;
        }
        _ => {}
    }
    cost.waits_for &= !BRANCHED;
    cost
}

/// On the M3, MLA and MLS take 2 cycles, a long multiplication at least 3, and one that accumulates at least 4.
fn with_slow_multiplier(op: Op, cost: Cost) -> Cost {
    match op {
        Op::MultiplyAdd { .. } => Cost { cycles: 2, ..cost },
        Op::MultiplyLongInSteps { accumulate, .. } => Cost { cycles: 3 + u8::from(accumulate), ..cost },
        _ => cost,
    }
}

/// What the M3 adds to a long multiplication's least time. Arm gives only the ranges, 3 to 5 cycles and 4 to 7 with
/// accumulation, and says that small operands end early. The rule within them is ours: nothing for a zero
/// factor, and otherwise a cycle for each factor that needs more than 16 bits, and one more to accumulate if both do.
#[inline(always)]
pub fn multiplication_penalty<W: Word>(signed: bool, accumulate: bool, [a, b]: [W; 2]) -> W {
    let bias = if signed { 0x8000 } else { 0 };
    let (wide_a, wide_b) = (((a + bias) >> 16).is_zero() ^ 1, ((b + bias) >> 16).is_zero() ^ 1);
    let steps = wide_a + wide_b + (wide_a & wide_b & u32::from(accumulate));
    (a.is_zero() | b.is_zero()).select(W::splat(0), steps)
}

/// What the M4 adds to a single load or store at a misaligned address.
pub fn misalignment_penalty(width: Width, address: u32) -> u32 {
    match (width, address % 4) {
        (Width::Word, 1 | 3) => 2,
        (Width::Word, 2) | (Width::Half, 1 | 3) => 1,
        _ => 0,
    }
}

/// What a division adds to its two cycles. The rule was measured on a Cortex-M3 for CMEmu, and is assumed for the others.
pub fn division_penalty(signed: bool, dividend: u32, divisor: u32) -> u32 {
    let magnitude = |value: u32| if signed { (value as i32).unsigned_abs() } else { value };
    let (top, bottom) = (magnitude(dividend), magnitude(divisor));
    if top == 0 || bottom == 0 {
        return 0;
    }
    let mut distance = top.ilog2() as i32 - bottom.ilog2() as i32;
    if signed && (divisor as i32) < 0 {
        distance += i32::from(bottom.is_power_of_two()) - i32::from(dividend == 1 << 31);
    }
    if distance < 0 { 1 } else { 3 + distance as u32 / 4 }
}
