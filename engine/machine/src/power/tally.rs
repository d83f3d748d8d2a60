//! The observer for models like `classic`, which adds up each cycle's level while the core runs.

use lanes::gaussian::BLOCK;
use lanes::{BitWeight, PORTABLE_LANES};

use super::model::Bus;
use super::observer::Buses;
use super::{Class, Observer, Term};
use crate::Word;
use crate::aligned::Samples;

/// How many earlier cycles the response reaches.
pub(crate) const HISTORY: usize = 2;

/// A model of whole numbers without offsets, whose operand and result buses all weigh the same.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SmallWeights {
    levels: [i16; 6],
    /// This and the next two hold the weights of a flipped and of a set bit.
    alu: [BitWeight; 2],
    twice_alu: [BitWeight; 2],
    memory: [BitWeight; 2],
    address_flips: BitWeight,
    register_flips: BitWeight,
    taps: [i16; HISTORY + 1],
}

/// The values as whole numbers, followed by zeros.
fn whole<const N: usize>(values: &[f64]) -> Option<[i16; N]> {
    let fits = values.len() <= N && values.iter().all(|&value| f64::from(value as i16) == value);
    fits.then(|| std::array::from_fn(|i| values.get(i).map_or(0, |&value| value as i16)))
}

impl SmallWeights {
    /// The model in this form, if it has it.
    pub fn new(levels: [f64; 6], terms: &[Term], taps: &[f64]) -> Option<Self> {
        const ALU: &[Bus] = &[Bus::OperandA, Bus::OperandB, Bus::ResultLow, Bus::ResultHigh];
        const GROUPS: [(&[Bus], bool); 6] = [
            (ALU, true),
            (ALU, false),
            (&[Bus::Memory], true),
            (&[Bus::Memory], false),
            (&[Bus::Address], true),
            (&[Bus::Register, Bus::SecondRegister], false),
        ];
        // The terms of a third register are copies of the second's.
        let mut found = terms.iter().filter(|term| term.bus == Bus::ThirdRegister).count();
        let mut weights = Vec::new();
        for (buses, flips) in GROUPS {
            let of =
                |bus| terms.iter().filter(move |term| (term.bus, term.flips, term.offset) == (bus, flips, 0));
            let weight = |bus| of(bus).map(|term| term.weight).sum::<f64>();
            if buses.iter().any(|&bus| weight(bus) != weight(buses[0]) || weight(bus) < 0.0) {
                return None;
            }
            weights.push(weight(buses[0]));
            found += buses.iter().flat_map(|&bus| of(bus)).count();
        }
        if found < terms.len() || terms.iter().map(|term| term.weight).sum::<f64>() > BitWeight::MAX.into() {
            return None;
        }
        let weights = whole::<6>(&weights)?.map(|weight| weight as u8);
        let [alu_flips, alu_ones, memory_flips, memory_ones, address_flips, register_flips] = weights;
        Some(Self {
            levels: whole(&levels)?,
            alu: [alu_flips, alu_ones].map(BitWeight::new),
            twice_alu: [2 * alu_flips, 2 * alu_ones].map(BitWeight::new),
            memory: [memory_flips, memory_ones].map(BitWeight::new),
            address_flips: BitWeight::new(address_flips),
            register_flips: BitWeight::new(register_flips),
            taps: whole(taps)?,
        })
    }

    /// Puts each cycle's sample where the level of the cycle [`HISTORY`] before it was.
    #[inline(always)]
    pub fn respond(&self, tile: &mut [i16], lanes: usize) {
        let [now, next, later] = self.taps;
        let length = tile.len() - HISTORY * lanes;
        // `Model::new` has made sure that nothing overflows.
        let sample = |level: i16, last: i16, earlier: i16| level * now + last * next + earlier * later;
        let whole = length - length % BLOCK;
        for at in (0..whole).step_by(BLOCK) {
            let block =
                |cycle: usize| *tile[at + cycle * lanes..].first_chunk::<BLOCK>().expect("inside the tile");
            let (mut earlier, last, levels) = (block(0), block(1), block(2));
            for i in 0..BLOCK {
                earlier[i] = sample(levels[i], last[i], earlier[i]);
            }
            tile[at..][..BLOCK].copy_from_slice(&earlier);
        }
        for at in whole..length {
            tile[at] = sample(tile[at + 2 * lanes], tile[at + lanes], tile[at]);
        }
    }
}

pub(crate) struct Tallied;

impl Observer for Tallied {
    type Buses<W: Word> = Tally<W>;
}

pub(crate) struct Tally<W> {
    model: SmallWeights,
    /// `W::LANES` levels for each cycle, after those of the [`HISTORY`] cycles before.
    pub tile: Samples,
    pub filled: usize,
    /// The tally of this cycle's weights so far.
    drawn: W,
    operands: [W; 2],
    results: [W; 2],
    data: W,
    address: W,
}

impl<W: Word> Default for Tally<W> {
    fn default() -> Self {
        let zero = W::splat(0);
        Self {
            model: SmallWeights::default(),
            tile: Samples::default(),
            filled: 0,
            drawn: zero,
            operands: [zero; 2],
            results: [zero; 2],
            data: zero,
            address: zero,
        }
    }
}

impl<W: Word> Tally<W> {
    /// A tally with room for so many cycles, whose history is that of an idle chip.
    pub fn new(model: SmallWeights, cycles: usize) -> Self {
        let tile = Samples::new((HISTORY + cycles) * W::LANES, model.levels[Class::Stall as usize]);
        Self { model, tile, filled: HISTORY * W::LANES, ..Self::default() }
    }

    /// Weighs three words as two: the bits that are set in an odd number of them, and those set in most.
    #[inline(always)]
    fn weigh_three(&mut self, [a, b, c]: [W; 3], kind: usize) {
        let (once, twice) = (&self.model.alu[kind], &self.model.twice_alu[kind]);
        self.drawn = self.drawn.weigh(a ^ b ^ c, once).weigh((a & b) | ((a ^ b) & c), twice);
    }
}

#[inline(always)]
fn drive<W: Word>(drawn: &mut W, bus: &mut W, value: W, [flips, ones]: &[BitWeight; 2]) {
    *drawn = drawn.weigh(*bus ^ value, flips).weigh(value, ones);
    *bus = value;
}

impl<W: Word> Buses<W> for Tally<W> {
    #[inline(always)]
    fn operand(&mut self, bus: usize, value: W) {
        drive(&mut self.drawn, &mut self.operands[bus], value, &self.model.alu);
    }

    #[inline(always)]
    fn result(&mut self, bus: usize, value: W) {
        drive(&mut self.drawn, &mut self.results[bus], value, &self.model.alu);
    }

    #[inline(always)]
    fn compute(&mut self, [a, b]: [W; 2], result: W) {
        // The extra logic pays only where a vector instruction does it.
        if const { W::LANES <= PORTABLE_LANES } {
            self.operand(0, a);
            self.operand(1, b);
            return self.result(0, result);
        }
        self.weigh_three([self.operands[0] ^ a, self.operands[1] ^ b, self.results[0] ^ result], 0);
        self.weigh_three([a, b, result], 1);
        (self.operands, self.results[0]) = ([a, b], result);
    }

    #[inline(always)]
    fn register(&mut self, old: W, new: W) {
        self.drawn = self.drawn.weigh(old ^ new, &self.model.register_flips);
    }

    #[inline(always)]
    fn memory(&mut self, address: W, data: W, _is_store: bool) {
        self.drawn = self.drawn.weigh(self.address ^ address, &self.model.address_flips);
        self.address = address;
        drive(&mut self.drawn, &mut self.data, data, &self.model.memory);
    }

    #[inline(always)]
    fn tick(&mut self, class: Class) {
        self.drawn.total(self.model.levels[class as usize], &mut self.tile[self.filled..][..W::LANES]);
        self.filled += W::LANES;
        self.drawn = W::splat(0);
    }

    #[inline(always)]
    fn idle(&mut self, class: Class, count: u32) {
        for _ in 0..count {
            self.tile[self.filled..][..W::LANES].fill(self.model.levels[class as usize]);
            self.filled += W::LANES;
        }
    }
}
