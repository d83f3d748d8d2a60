//! A scalar word that knows which of its bits depend on a secret.
//!
//! A bit is public only if it would be the same for every value of the secret bits that went into it. The
//! rules may call a public bit secret, never the reverse. They do not see that two operands are one
//! register, so a core treats `x ^ x` and `x - x` itself.

use crate::One;
use crate::word::{BitWeight, Word, already_plain, operators, shifts};

#[derive(Clone, Copy, Debug)]
pub struct Tainted {
    value: u32,
    secret: u32,
}

impl Tainted {
    fn lowest(self) -> u32 {
        self.value & !self.secret
    }

    fn highest(self) -> u32 {
        self.value | self.secret
    }

    /// A carry is public where it is the same for the lowest and the highest operands.
    fn carried(self, other: Self, operation: fn(u32, u32) -> u32, extremes: [u32; 2]) -> Self {
        let carries = operation(self.lowest(), extremes[0]) ^ operation(self.highest(), extremes[1]);
        Self { value: operation(self.value, other.value), secret: carries | self.secret | other.secret }
    }

    /// The bits of the 64-bit product from the lowest secret one up to the highest that can be set.
    fn product_secret(self, other: Self) -> u64 {
        let secret = u64::from(self.secret | other.secret);
        let highest = u64::from(self.highest()) * u64::from(other.highest());
        (secret | secret.wrapping_neg()) & u64::MAX.checked_shr(highest.leading_zeros()).unwrap_or(0)
    }
}

operators! { Tainted, |a, b|
    Add add a.carried(b, u32::wrapping_add, [b.lowest(), b.highest()]);
    Sub sub a.carried(b, u32::wrapping_sub, [b.highest(), b.lowest()]);
    Mul mul a.mul_wide(b).0;
    BitAnd bitand Tainted { value: a.value & b.value, secret: (a.secret | b.secret) & a.highest() & b.highest() };
    BitOr bitor Tainted { value: a.value | b.value, secret: (a.secret | b.secret) & !a.lowest() & !b.lowest() };
    BitXor bitxor Tainted { value: a.value ^ b.value, secret: a.secret | b.secret };
}

shifts! { Tainted, |a, count|
    Shl shl Tainted { value: a.value << count, secret: a.secret << count };
    Shr shr Tainted { value: a.value >> count, secret: a.secret >> count };
}

impl Word for Tainted {
    already_plain!();

    const LANES: usize = 1;
    const TAINTED: bool = true;

    #[inline]
    fn splat(value: u32) -> Self {
        Self { value, secret: 0 }
    }

    #[inline]
    fn from_fn(mut lane: impl FnMut(usize) -> u32) -> Self {
        Self::splat(lane(0))
    }

    #[inline]
    fn lane(&self, _index: usize) -> u32 {
        self.value
    }

    #[inline]
    fn is_uniform(self) -> bool {
        true
    }

    #[inline]
    fn sar(self, count: u32) -> Self {
        Self { value: One(self.value).sar(count).0, secret: One(self.secret).sar(count).0 }
    }

    #[inline]
    fn lt(self, other: Self) -> Self {
        let settled = self.highest() < other.lowest() || self.lowest() >= other.highest();
        Self { value: u32::from(self.value < other.value), secret: u32::from(!settled) }
    }

    #[inline]
    fn mul_wide(self, other: Self) -> (Self, Self) {
        let (low, high) = One(self.value).mul_wide(One(other.value));
        let secret = self.product_secret(other);
        (Self { value: low.0, secret: secret as u32 }, Self { value: high.0, secret: (secret >> 32) as u32 })
    }

    fn weigh(self, bits: Self, weight: &BitWeight) -> Self {
        Self::zip([self, bits], |[tally, bits]| One(tally).weigh(One(bits), weight).0)
    }

    fn total(self, base: i16, out: &mut [i16]) {
        One(self.value).total(base, out);
    }

    #[inline(never)]
    fn outlined<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline]
    fn secret_bits(self) -> u32 {
        self.secret
    }

    #[inline]
    fn with_secret_bits(self, secret: u32) -> Self {
        Self { value: self.value, secret }
    }
}
