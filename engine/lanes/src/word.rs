//! The operations that every kind of word offers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

/// What one set bit weighs.
#[derive(Clone, Copy, Debug, Default)]
pub struct BitWeight {
    pub(crate) each: u32,
    /// For the sixteen nibbles.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub(crate) table: [u8; 16],
}

impl BitWeight {
    /// A byte of eight set bits must still weigh less than 256.
    pub const MAX: u8 = 31;

    #[cfg(target_arch = "x86_64")]
    pub(crate) const ONE: Self = Self { each: 1, table: [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4] };

    pub fn new(weight: u8) -> Self {
        assert!(weight <= Self::MAX);
        Self { each: weight.into(), table: std::array::from_fn(|nibble| nibble.count_ones() as u8 * weight) }
    }
}

/// A `u32` in each lane. Arithmetic wraps, the right side of an operator may be a plain `u32`, and `<<` and
/// `>>` take counts below 32. Truth values are 0 and 1.
///
/// Vector instructions are only inlined into code compiled for them. So mark every function and closure that
/// handles words `#[inline(always)]`, and put large or rare ones inside [`Word::outlined`].
pub trait Word:
    Copy
    + Send
    + Sync
    + 'static
    + Add<Output = Self>
    + Add<u32, Output = Self>
    + Sub<Output = Self>
    + Sub<u32, Output = Self>
    + Mul<Output = Self>
    + Mul<u32, Output = Self>
    + BitAnd<Output = Self>
    + BitAnd<u32, Output = Self>
    + BitOr<Output = Self>
    + BitOr<u32, Output = Self>
    + BitXor<Output = Self>
    + BitXor<u32, Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// The same word without the instructions that only count and weigh bits. Code that does neither is compiled
    /// once for both.
    type Plain: Word;

    const LANES: usize;
    /// Whether the word knows which of its bits are secret.
    const TAINTED: bool = false;

    fn plain(self) -> Self::Plain;
    fn from_plain(word: Self::Plain) -> Self;
    fn splat(value: u32) -> Self;
    fn from_fn(lane: impl FnMut(usize) -> u32) -> Self;
    fn lane(&self, index: usize) -> u32;
    /// Whether all lanes are equal.
    fn is_uniform(self) -> bool;

    /// Shifts in the sign. `count` is below 32.
    fn sar(self, count: u32) -> Self;
    /// Unsigned comparison.
    fn lt(self, other: Self) -> Self;
    /// The low and the high half of the unsigned product.
    fn mul_wide(self, other: Self) -> (Self, Self);

    /// Adds the weight of the set bits of `bits` to this tally, which starts at zero and has a form of its own.
    /// The weights in one tally may add up to [`BitWeight::MAX`].
    fn weigh(self, bits: Self, weight: &BitWeight) -> Self;
    /// Writes `base` plus each lane's tally to `out`, which has one place for each lane.
    fn total(self, base: i16, out: &mut [i16]);

    /// Two 16-bit numbers in each lane, which add up to its count of set bits.
    #[inline(always)]
    fn count_in_halves(self) -> Self {
        Self::zip([self], |[bits]| bits.count_ones())
    }

    /// Adds the low and the high half of `pairs`, as signed numbers, each times its factor.
    #[inline(always)]
    fn dot(self, pairs: Self, [low, high]: [i16; 2]) -> Self {
        let product = |half: u32, factor: i16| (i32::from(half as i16) * i32::from(factor)) as u32;
        self + Self::zip([pairs], |[pair]| product(pair, low).wrapping_add(product(pair >> 16, high)))
    }

    /// Writes each lane as a signed number to `out`, where it saturates.
    #[inline(always)]
    fn narrow(self, out: &mut [i16]) {
        for (lane, place) in out[..Self::LANES].iter_mut().enumerate() {
            *place = (self.lane(lane) as i32).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        }
    }

    /// Calls `work` as a function of its own, compiled for this word's instruction set.
    fn outlined<R>(work: impl FnOnce() -> R) -> R;

    /// The bits that depend on a secret.
    #[inline(always)]
    fn secret_bits(self) -> u32 {
        0
    }

    #[inline(always)]
    fn with_secret_bits(self, _bits: u32) -> Self {
        self
    }

    #[inline(always)]
    fn first(self) -> u32 {
        self.lane(0)
    }

    #[inline(always)]
    fn is_zero(self) -> Self {
        self.lt(Self::splat(1))
    }

    #[inline(always)]
    fn bit(self, index: u32) -> Self {
        (self >> index) & 1
    }

    /// `yes` in the lanes where `self` is 1, and `no` where it is 0.
    #[inline(always)]
    fn select(self, yes: Self, no: Self) -> Self {
        let mask = (self << 31).sar(31);
        (yes & mask) | (no & !mask)
    }

    /// Extends the sign of the low `bits` bits, 1 to 32.
    #[inline(always)]
    fn sign_extend(self, bits: u32) -> Self {
        (self << (32 - bits)).sar(32 - bits)
    }

    #[inline(always)]
    fn rotate_right(self, count: u32) -> Self {
        (self >> (count % 32)) | (self << (count.wrapping_neg() % 32))
    }

    /// Applies a scalar function lane by lane: the way to write a rare instruction.
    /// If any input bit is secret, every bit of the result is.
    fn zip<const N: usize>(inputs: [Self; N], function: impl Fn([u32; N]) -> u32) -> Self {
        let secret = inputs.iter().any(|input| input.secret_bits() != 0);
        Self::from_fn(|lane| function(std::array::from_fn(|i| inputs[i].lane(lane))))
            .with_secret_bits(if secret { !0 } else { 0 })
    }
}

/// Implements a binary operator for two words, and for a word and a `u32`.
macro_rules! operators {
    ($word:ty, |$a:ident, $b:ident| $($name:ident $method:ident $body:expr;)*) => {$(
        impl std::ops::$name for $word {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self, other);
                $body
            }
        }
        impl std::ops::$name<u32> for $word {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: u32) -> Self {
                std::ops::$name::$method(self, <Self as $crate::Word>::splat(other))
            }
        }
    )*
        impl std::ops::Not for $word {
            type Output = Self;
            #[inline(always)]
            fn not(self) -> Self {
                self ^ !0
            }
        }
    };
}

/// Implements `<<` and `>>` by a `u32`.
macro_rules! shifts {
    ($word:ty, |$a:ident, $count:ident| $($name:ident $method:ident $body:expr;)*) => {$(
        impl std::ops::$name<u32> for $word {
            type Output = Self;
            #[inline(always)]
            fn $method(self, $count: u32) -> Self {
                debug_assert!($count < 32);
                let $a = self;
                $body
            }
        }
    )*};
}

/// The items of [`Word`] for a word that is its own plain form.
macro_rules! already_plain {
    () => {
        type Plain = Self;

        #[inline(always)]
        fn plain(self) -> Self {
            self
        }

        #[inline(always)]
        fn from_plain(word: Self) -> Self {
            word
        }
    };
}

pub(crate) use {already_plain, operators, shifts};
