//! What one clock cycle draws: a level for its class, plus weighted counts of the bits that are set, or that
//! flip, on each bus. A sample is the sum of the latest levels, each times a tap of the analogue response.

use super::shaper::FixedPoint;
use super::tally::SmallWeights;

/// How many cycles before or after its instruction's cycle a term may show.
pub(crate) const MAX_OFFSET: usize = 4;
pub(crate) const MAX_TAPS: usize = 128;
/// Samples clip at the ends of an `i16`. A model that could go beyond even this is refused.
const MAX_UNCLIPPED: f64 = (1 << 24) as f64;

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

/// A bus keeps its value until it is next driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bus {
    OperandA,
    OperandB,
    /// The ports carry the operands, and also the base and the offset of an address.
    PortA,
    PortB,
    /// The operands of a cycle of [`Class::Multiply`].
    MultiplierA,
    MultiplierB,
    ResultLow,
    ResultHigh,
    /// The bits that change in the first register that a cycle overwrites.
    Register,
    SecondRegister,
    Address,
    /// The data of loads and stores alike.
    Memory,
    Load,
    Store,
    /// The whole aligned word of RAM that an access touches, as the access leaves it.
    RamWord,
    /// The bits that a store changes in RAM.
    Cell,
    /// The bits that change in the top accumulator of the multiply-accumulate extension.
    ThirdRegister,
}

const BUS_NAMES: [(&str, Bus); 13] = [
    ("operand_a", Bus::OperandA),
    ("operand_b", Bus::OperandB),
    ("port_a", Bus::PortA),
    ("port_b", Bus::PortB),
    ("multiplier_a", Bus::MultiplierA),
    ("multiplier_b", Bus::MultiplierB),
    ("result_low", Bus::ResultLow),
    ("result_high", Bus::ResultHigh),
    ("address", Bus::Address),
    ("memory", Bus::Memory),
    ("load", Bus::Load),
    ("store", Bus::Store),
    ("ram_word", Bus::RamWord),
];

/// What one bit of a bus adds to the level of the cycle `offset` after the one that drives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub(crate) bus: Bus,
    /// Whether it counts the bits that differ from the bus's last value, and not those that are set.
    pub(crate) flips: bool,
    pub(crate) offset: i32,
    pub(crate) weight: f64,
}

impl Term {
    /// The terms behind a name of a model's file, such as `load_ones`.
    pub fn named(name: &str, offset: i32, weight: f64) -> Result<Vec<Self>, String> {
        if offset.unsigned_abs() as usize > MAX_OFFSET {
            return Err(format!("the offset of {name} is beyond {MAX_OFFSET} cycles"));
        }
        let term = |bus, flips| Self { bus, flips, offset, weight };
        match name.rsplit_once('_') {
            Some(("register", "flips")) => {
                Some(vec![term(Bus::Register, false), term(Bus::SecondRegister, false)])
            }
            Some(("cell", "flips")) => Some(vec![term(Bus::Cell, false)]),
            Some((wanted, count @ ("flips" | "ones"))) => {
                let known = BUS_NAMES.iter().find(|(name, _)| *name == wanted);
                known.map(|&(_, bus)| vec![term(bus, count == "flips")])
            }
            _ => None,
        }
        .ok_or_else(|| format!("a power model has no term {name:?}"))
    }
}

pub struct Model {
    pub(crate) plain: Weights,
    /// For a chip that can overwrite three registers in a cycle, whose levels need more room.
    pub(crate) extended: Weights,
}

pub(crate) struct Weights {
    pub(crate) fixed_point: FixedPoint,
    /// The same model for the quicker observer, if that can express it.
    pub(crate) small: Option<SmallWeights>,
}

impl Model {
    /// `levels` is in the order of [`Class`]. `taps` starts with what a level adds to its own cycle's sample.
    pub fn new(levels: [f64; 6], terms: &[Term], taps: &[f64]) -> Result<Self, String> {
        let seconds = terms.iter().filter(|term| term.bus == Bus::SecondRegister);
        let thirds = seconds.map(|&term| Term { bus: Bus::ThirdRegister, ..term });
        let all: Vec<Term> = terms.iter().copied().chain(thirds).collect();
        Ok(Self { plain: Weights::new(levels, terms, taps)?, extended: Weights::new(levels, &all, taps)? })
    }

    /// The sample of a chip that has been waiting for a long time.
    pub(crate) fn idle_sample(&self) -> i16 {
        self.plain.fixed_point.idle_sample()
    }
}

impl Weights {
    fn new(levels: [f64; 6], terms: &[Term], taps: &[f64]) -> Result<Self, String> {
        if !(1..=MAX_TAPS).contains(&taps.len()) {
            return Err(format!("a response has 1 to {MAX_TAPS} taps"));
        }
        let highest_level = levels.iter().fold(0.0, |highest, level| level.abs().max(highest))
            + terms.iter().map(|term| f64::from(u32::BITS) * term.weight.abs()).sum::<f64>();
        let gain = taps.iter().map(|tap| tap.abs()).sum::<f64>();
        let bounded = [highest_level, gain, highest_level * gain].iter().all(|&size| size <= MAX_UNCLIPPED);
        if !bounded || levels.iter().any(|level| level.is_nan()) {
            return Err("the numbers of the power model are out of range".into());
        }
        let never_clips = highest_level.max(1.0) * gain.max(1.0) <= i16::MAX.into();
        Ok(Self {
            fixed_point: FixedPoint::new(levels, terms, taps, highest_level, gain),
            small: SmallWeights::new(levels, terms, taps).filter(|_| never_clips),
        })
    }
}
