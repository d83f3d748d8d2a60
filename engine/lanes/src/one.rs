//! The word of a run that is alone.

use crate::word::{BitWeight, Word, already_plain, operators, shifts};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct One(pub u32);

operators! { One, |a, b|
    Add add One(a.0.wrapping_add(b.0));
    Sub sub One(a.0.wrapping_sub(b.0));
    Mul mul One(a.0.wrapping_mul(b.0));
    BitAnd bitand One(a.0 & b.0);
    BitOr bitor One(a.0 | b.0);
    BitXor bitxor One(a.0 ^ b.0);
}

shifts! { One, |a, count|
    Shl shl One(a.0 << count);
    Shr shr One(a.0 >> count);
}

impl Word for One {
    already_plain!();

    const LANES: usize = 1;

    #[inline(always)]
    fn splat(value: u32) -> Self {
        Self(value)
    }

    #[inline(always)]
    fn from_fn(mut lane: impl FnMut(usize) -> u32) -> Self {
        Self(lane(0))
    }

    #[inline(always)]
    fn lane(&self, _index: usize) -> u32 {
        self.0
    }

    #[inline(always)]
    fn is_uniform(self) -> bool {
        true
    }

    #[inline(always)]
    fn sar(self, count: u32) -> Self {
        Self((self.0 as i32 >> count) as u32)
    }

    #[inline(always)]
    fn lt(self, other: Self) -> Self {
        Self(u32::from(self.0 < other.0))
    }

    #[inline(always)]
    fn mul_wide(self, other: Self) -> (Self, Self) {
        let product = u64::from(self.0) * u64::from(other.0);
        (Self(product as u32), Self((product >> 32) as u32))
    }

    #[inline(always)]
    fn weigh(self, bits: Self, weight: &BitWeight) -> Self {
        // The tally is one for each byte, which spares a sum for each term.
        let pairs = bits - ((bits >> 1) & 0x5555_5555);
        let nibbles = (pairs & 0x3333_3333) + ((pairs >> 2) & 0x3333_3333);
        self + ((nibbles + (nibbles >> 4)) & 0x0F0F_0F0F) * weight.each
    }

    #[inline(always)]
    fn total(self, base: i16, out: &mut [i16]) {
        let halves = (self.0 & 0x00FF_00FF) + ((self.0 >> 8) & 0x00FF_00FF);
        out[0] = base.wrapping_add((halves + (halves >> 16)) as i16);
    }

    #[inline(never)]
    fn outlined<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}
