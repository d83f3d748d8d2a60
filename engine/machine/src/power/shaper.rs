//! Makes samples of a log, under any model. It computes in whole numbers, so every processor gets the same.

use super::log::{CAPACITY, Log};
use super::model::{Bus, MAX_OFFSET};
use super::{Class, Term};
use crate::Word;
use crate::aligned::Samples;

/// A cycle's sample is made this many cycles after it, once no term can reach back to it.
pub(crate) const DELAY: usize = MAX_OFFSET;
/// The cycles that one word of bits describes.
const GROUP: usize = u64::BITS as usize;

struct FixedTerm {
    bus: Bus,
    flips: bool,
    /// The offset plus [`DELAY`].
    lag: usize,
    /// The weights at that lag and a cycle later, which share the work of counting.
    weights: [i16; 2],
}

/// A model whose numbers are scaled by powers of two, so that a model of whole numbers stays exact.
pub(crate) struct FixedPoint {
    /// The levels have the scale of the weights.
    levels: [i32; 6],
    terms: Vec<FixedTerm>,
    /// So many bits are dropped to make a level fit an `i16`.
    level_shift: u32,
    taps: Vec<[i16; 2]>,
    sample_shift: u32,
}

/// The largest exponent, up to `most`, that keeps `size` times its power of two within `room`.
fn exponent(size: f64, room: f64, most: i32) -> i32 {
    (i32::MIN..=most).rev().find(|&exponent| size * 2f64.powi(exponent) <= room).expect("the size is finite")
}

#[inline(always)]
fn rounded<W: Word>(value: W, shift: u32) -> W {
    (value + (1 << shift >> 1)).sar(shift)
}

impl FixedPoint {
    /// No level is larger than `highest_level`, and `gain` is the sum of the taps' sizes.
    pub fn new(levels: [f64; 6], terms: &[Term], taps: &[f64], highest_level: f64, gain: f64) -> Self {
        // This leaves an `i16` some room for the errors of rounding.
        const ROOM: f64 = 32_000.0;
        const FINEST: i32 = 15;
        let heaviest = terms.iter().fold(0.0, |heaviest, term| term.weight.abs().max(heaviest));
        let level_exponent = exponent(highest_level, ROOM, FINEST);
        let weight_exponent = exponent(heaviest, ROOM, level_exponent + FINEST);
        let tap_exponent = exponent(gain, ROOM, FINEST);
        let scaled = |value: f64, exponent| (value * 2f64.powi(exponent)).round();
        let mut fixed: Vec<FixedTerm> = Vec::new();
        for &Term { bus, flips, offset, weight } in terms {
            let (lag, weight) = ((DELAY as i32 + offset) as usize, scaled(weight, weight_exponent) as i16);
            let precedes = |other: &&mut FixedTerm| {
                (other.bus, other.flips, other.lag + 1, other.weights[1]) == (bus, flips, lag, 0)
            };
            match fixed.iter_mut().find(precedes) {
                Some(earlier) => earlier.weights[1] = weight,
                None => fixed.push(FixedTerm { bus, flips, lag, weights: [weight, 0] }),
            }
        }
        let pair =
            |pair: &[f64]| [0, 1].map(|i| pair.get(i).map_or(0, |&tap| scaled(tap, tap_exponent) as i16));
        Self {
            levels: levels.map(|level| scaled(level, weight_exponent) as i32),
            terms: fixed,
            level_shift: (weight_exponent - level_exponent) as u32,
            taps: taps.chunks(2).map(pair).collect(),
            sample_shift: (level_exponent + tap_exponent) as u32,
        }
    }

    fn idle_sum(&self) -> u32 {
        self.levels[Class::Stall as usize] as u32
    }

    /// The level of an idle cycle, in both halves of a word.
    fn idle_pair<W: Word>(&self) -> W {
        (rounded(W::splat(self.idle_sum()), self.level_shift) & 0xFFFF) * 0x1_0001
    }

    pub fn idle_sample(&self) -> i16 {
        let sum = self.taps.iter().fold(lanes::One(0), |sum, &taps| sum.dot(self.idle_pair(), taps));
        let mut sample = [0];
        rounded(sum, self.sample_shift).narrow(&mut sample);
        sample[0]
    }
}

pub(crate) struct Shaper<'a, W> {
    model: &'a FixedPoint,
    /// For each term, the last value of its bus.
    held: Vec<W>,
    /// The weighted counts so far of each cycle that has no sample yet.
    sums: Vec<W>,
    /// The levels of those cycles' classes.
    bases: Vec<u32>,
    /// For each cycle that the response still reaches, its level and above that the level of the one before.
    pairs: Vec<W>,
    /// `W::LANES` samples for each cycle.
    pub tile: Samples,
    pub filled: usize,
}

impl<'a, W: Word> Shaper<'a, W> {
    /// A shaper with room for the samples of so many cycles, whose history is that of an idle chip.
    pub fn new(model: &'a FixedPoint, cycles: usize) -> Self {
        Self {
            model,
            held: vec![W::splat(0); model.terms.len()],
            sums: vec![W::splat(0); CAPACITY + DELAY + MAX_OFFSET + 1],
            bases: vec![model.idle_sum(); CAPACITY + DELAY],
            pairs: vec![model.idle_pair(); 2 * model.taps.len() + CAPACITY],
            tile: Samples::new(cycles * W::LANES, 0),
            filled: 0,
        }
    }

    /// Empties the log, and makes a sample for each of its cycles. The samples lag by [`DELAY`].
    pub fn take(&mut self, log: &mut Log<W::Plain>) {
        let cycles = log.cycles;
        assert!(cycles <= CAPACITY, "an instruction took more cycles than a log holds");
        W::outlined(
            #[inline(always)]
            || {
                for first in (0..cycles).step_by(GROUP) {
                    self.weigh(log, first, GROUP.min(cycles - first));
                }
                self.finish_levels(&log.classes[..cycles]);
                self.respond(cycles);
            },
        );
        log.clear();
    }

    /// Adds each term's counts in `count` cycles of the log to the sums.
    #[inline(always)]
    fn weigh(&mut self, log: &Log<W::Plain>, first: usize, count: usize) {
        let values = &log.values[first..][..GROUP];
        for (term, held) in self.model.terms.iter().zip(&mut self.held) {
            let (place, [weight, next_weight]) = (term.bus.place(), term.weights.map(|weight| [weight; 2]));
            let sums = &mut self.sums[first + term.lag..][..=GROUP];
            let mut cycles = log.cycles_that_drove(term.bus, first, count);
            let mut last = *held;
            while cycles != 0 {
                let cycle = cycles.trailing_zeros() as usize % GROUP;
                cycles &= cycles - 1;
                let mut bits = W::from_plain(values[cycle][place]);
                if term.flips {
                    (bits, last) = (bits ^ last, bits);
                }
                let counts = bits.count_in_halves();
                sums[cycle] = sums[cycle].dot(counts, weight);
                if next_weight[0] != 0 {
                    sums[cycle + 1] = sums[cycle + 1].dot(counts, next_weight);
                }
            }
            *held = last;
        }
    }

    #[inline(always)]
    fn finish_levels(&mut self, classes: &[Class]) {
        let (model, cycles) = (self.model, classes.len());
        for (base, &class) in self.bases[DELAY..].iter_mut().zip(classes) {
            *base = model.levels[class as usize] as u32;
        }
        let (earlier, pairs) = self.pairs.split_at_mut(2 * model.taps.len());
        let mut last = earlier[earlier.len() - 1];
        for ((pair, sum), &base) in pairs[..cycles].iter_mut().zip(&mut self.sums).zip(&self.bases) {
            last = (last << 16) | (rounded(*sum + base, model.level_shift) & 0xFFFF);
            (*pair, *sum) = (last, W::splat(0));
        }
        for ahead in 0..DELAY + MAX_OFFSET {
            self.sums[ahead] = std::mem::replace(&mut self.sums[cycles + ahead], W::splat(0));
        }
        self.bases.copy_within(cycles..cycles + DELAY, 0);
    }

    #[inline(always)]
    fn respond(&mut self, cycles: usize) {
        /// The samples that are made side by side. `CAPACITY` is a multiple of it.
        const ABREAST: usize = 4;
        let (model, reach) = (self.model, 2 * self.model.taps.len());
        for first in (0..cycles).step_by(ABREAST) {
            let mut sums = [W::splat(0); ABREAST];
            for (back, &taps) in model.taps.iter().enumerate() {
                let pairs = &self.pairs[reach + first - 2 * back..][..ABREAST];
                for i in 0..ABREAST {
                    sums[i] = sums[i].dot(pairs[i], taps);
                }
            }
            // Samples beyond the last cycle are overwritten by the next call.
            let samples = &mut self.tile[self.filled + first * W::LANES..][..ABREAST * W::LANES];
            for i in 0..ABREAST {
                rounded(sums[i], model.sample_shift).narrow(&mut samples[i * W::LANES..][..W::LANES]);
            }
        }
        self.filled += cycles * W::LANES;
        self.pairs.copy_within(cycles..cycles + reach, 0);
    }
}
