//! The vector word of any processor: a short array, left to the compiler.

use crate::One;
use crate::word::{BitWeight, Word, already_plain, operators, shifts};

pub const LANES: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Portable([One; LANES]);

impl Portable {
    #[inline]
    fn each(self, other: Self, operation: impl Fn(One, One) -> One) -> Self {
        Self(std::array::from_fn(|lane| operation(self.0[lane], other.0[lane])))
    }
}

operators! { Portable, |a, b|
    Add add a.each(b, One::add);
    Sub sub a.each(b, One::sub);
    Mul mul a.each(b, One::mul);
    BitAnd bitand a.each(b, One::bitand);
    BitOr bitor a.each(b, One::bitor);
    BitXor bitxor a.each(b, One::bitxor);
}

shifts! { Portable, |a, count|
    Shl shl Portable(a.0.map(|lane| lane.shl(count)));
    Shr shr Portable(a.0.map(|lane| lane.shr(count)));
}

impl Word for Portable {
    already_plain!();

    const LANES: usize = LANES;

    #[inline]
    fn splat(value: u32) -> Self {
        Self([One(value); LANES])
    }

    #[inline]
    fn from_fn(mut lane: impl FnMut(usize) -> u32) -> Self {
        Self(std::array::from_fn(|index| One(lane(index))))
    }

    #[inline]
    fn lane(&self, index: usize) -> u32 {
        self.0[index].0
    }

    #[inline]
    fn is_uniform(self) -> bool {
        self.0.iter().fold(0, |different, lane| different | (lane.0 ^ self.0[0].0)) == 0
    }

    #[inline]
    fn sar(self, count: u32) -> Self {
        Self(self.0.map(|lane| lane.sar(count)))
    }

    #[inline]
    fn lt(self, other: Self) -> Self {
        self.each(other, One::lt)
    }

    #[inline]
    fn mul_wide(self, other: Self) -> (Self, Self) {
        (self * other, self.each(other, |a, b| a.mul_wide(b).1))
    }

    #[inline(never)]
    fn weigh(self, bits: Self, weight: &BitWeight) -> Self {
        self.each(bits, |tally, bits| tally.weigh(bits, weight))
    }

    #[inline(never)]
    fn total(self, base: i16, out: &mut [i16]) {
        for (lane, place) in self.0.iter().zip(&mut out[..LANES]) {
            lane.total(base, std::slice::from_mut(place));
        }
    }

    #[inline(never)]
    fn outlined<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}
