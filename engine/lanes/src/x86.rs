//! The AVX2 and AVX-512 words, of two registers each.
//!
//! Safety: these types are private, and `Level::with_word` hands one out only on a processor that has its
//! instructions. That is all that the intrinsics below ask for.

use std::arch::x86_64::*;
use std::mem::transmute;

use crate::word::{BitWeight, Word, operators, shifts};

#[inline(never)]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub(crate) fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(never)]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
pub(crate) fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(never)]
#[target_feature(
    enable = "avx2,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vpopcntdq,avx512vnni"
)]
pub(crate) fn with_vnni<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Evaluates an expression of intrinsics for both registers of the words named.
macro_rules! both {
    (|$($word:ident),*| $body:expr) => {
        unsafe { Self([{ $(let $word = $word.0[0];)* $body }, { $(let $word = $word.0[1];)* $body }]) }
    };
}

/// Everything that the two widths do with like instructions. The rest is in their own `impl` blocks.
macro_rules! vector_word {
    ($word:ident, $width:ident, $register:ty, $lanes:literal, $enter:ident: $set:ident $set16:ident $add:ident $add16:ident
     $sub:ident $mul:ident $mul_even:ident $and:ident $or:ident $xor:ident $shl:ident $shr:ident $sar:ident
     $pack:ident $swap:ident $lowest:ident $dot:ident) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $word([$register; 2]);

        operators! { $word, |a, b|
            Add add both!(|a, b| $add(a, b));
            Sub sub both!(|a, b| $sub(a, b));
            Mul mul both!(|a, b| $mul(a, b));
            BitAnd bitand both!(|a, b| $and(a, b));
            BitOr bitor both!(|a, b| $or(a, b));
            BitXor bitxor both!(|a, b| $xor(a, b));
        }

        shifts! { $word, |a, count|
            Shl shl both!(|a| $shl(a, $set(count as i32)));
            Shr shr both!(|a| $shr(a, $set(count as i32)));
        }

        impl Word for $word {
            type Plain = $width;

            const LANES: usize = $lanes;

            #[inline(always)]
            fn plain(self) -> $width {
                $width(self.0)
            }

            #[inline(always)]
            fn from_plain(word: $width) -> Self {
                Self(word.0)
            }

            #[inline(always)]
            fn splat(value: u32) -> Self {
                unsafe { Self([$set(value as i32); 2]) }
            }

            #[inline(always)]
            fn from_fn(lane: impl FnMut(usize) -> u32) -> Self {
                unsafe { transmute::<[u32; $lanes], Self>(std::array::from_fn(lane)) }
            }

            #[inline(always)]
            fn lane(&self, index: usize) -> u32 {
                unsafe { transmute::<&Self, &[u32; $lanes]>(self)[index] }
            }

            #[inline(always)]
            fn first(self) -> u32 {
                unsafe { $lowest(self.0[0]) as u32 }
            }

            #[inline(always)]
            fn is_uniform(self) -> bool {
                let different = self ^ self.first();
                $width::is_clear(unsafe { $or(different.0[0], different.0[1]) })
            }

            #[inline(always)]
            fn sar(self, count: u32) -> Self {
                let a = self;
                both!(|a| $sar(a, $set(count as i32)))
            }

            #[inline(always)]
            fn lt(self, other: Self) -> Self {
                Self([$width::below(self.0[0], other.0[0]), $width::below(self.0[1], other.0[1])])
            }

            #[inline(always)]
            fn mul_wide(self, b: Self) -> (Self, Self) {
                const NEIGHBOURS: i32 = 0b10_11_00_01;
                let a = self;
                let even = both!(|a, b| $mul_even(a, b));
                let odd = both!(|a, b| $mul_even($swap::<NEIGHBOURS>(a), $swap::<NEIGHBOURS>(b)));
                let low = both!(|even, odd| $width::interleave(even, $swap::<NEIGHBOURS>(odd)));
                (low, both!(|even, odd| $width::interleave($swap::<NEIGHBOURS>(even), odd)))
            }

            #[inline(always)]
            fn weigh(self, bits: Self, weight: &BitWeight) -> Self {
                Self([$word::weigh(self.0[0], bits.0[0], weight), $word::weigh(self.0[1], bits.0[1], weight)])
            }

            #[inline(always)]
            fn total(self, base: i16, out: &mut [i16]) {
                let sums = Self([$word::total(self.0[0]), $word::total(self.0[1])]);
                out.copy_from_slice(&unsafe {
                    let packed = $width::in_order($pack(sums.0[0], sums.0[1]));
                    transmute::<$register, [i16; $lanes]>($add16(packed, $set16(base)))
                });
            }

            #[inline(always)]
            fn count_in_halves(self) -> Self {
                Self([$word::count_in_halves(self.0[0]), $word::count_in_halves(self.0[1])])
            }

            #[inline(always)]
            fn dot(self, pairs: Self, [low, high]: [i16; 2]) -> Self {
                let factors = Self::splat(u32::from(high as u16) << 16 | u32::from(low as u16));
                self + both!(|pairs, factors| $dot(pairs, factors))
            }

            #[inline(always)]
            fn narrow(self, out: &mut [i16]) {
                out.copy_from_slice(&unsafe {
                    transmute::<$register, [i16; $lanes]>($width::in_order($pack(self.0[0], self.0[1])))
                });
            }

            #[inline(always)]
            fn outlined<R>(work: impl FnOnce() -> R) -> R {
                unsafe { $enter(work) }
            }
        }
    };
}

vector_word!(Avx2, Avx2, __m256i, 16, with_avx2: _mm256_set1_epi32 _mm256_set1_epi16 _mm256_add_epi32
    _mm256_add_epi16 _mm256_sub_epi32 _mm256_mullo_epi32 _mm256_mul_epu32 _mm256_and_si256 _mm256_or_si256
    _mm256_xor_si256 _mm256_sllv_epi32 _mm256_srlv_epi32 _mm256_srav_epi32 _mm256_packs_epi32
    _mm256_shuffle_epi32 _mm256_cvtsi256_si32 _mm256_madd_epi16);

macro_rules! avx512_word {
    ($word:ident, $enter:ident) => {
        vector_word!($word, Avx512, __m512i, 32, $enter: _mm512_set1_epi32 _mm512_set1_epi16
            _mm512_add_epi32 _mm512_add_epi16 _mm512_sub_epi32 _mm512_mullo_epi32 _mm512_mul_epu32
            _mm512_and_si512 _mm512_or_si512 _mm512_xor_si512 _mm512_sllv_epi32 _mm512_srlv_epi32
            _mm512_srav_epi32 _mm512_packs_epi32 _mm512_shuffle_epi32 _mm512_cvtsi512_si32 _mm512_madd_epi16);
    };
}

avx512_word!(Avx512, with_avx512);
avx512_word!(Vnni, with_vnni);

/// A tally for each byte, from a table of the nibbles.
macro_rules! byte_tally {
    ($word:ident, $register:ty: $set:ident $add:ident $and:ident $shift:ident $shuffle:ident $broadcast:ident
     $sum8:ident $sum16:ident) => {
        impl $word {
            #[inline(always)]
            fn weigh(tally: $register, bits: $register, weight: &BitWeight) -> $register {
                unsafe {
                    let (table, nibble) =
                        ($broadcast(transmute::<[u8; 16], __m128i>(weight.table)), $set(0x0F0F_0F0F));
                    let high = $shuffle(table, $and($shift::<4>(bits), nibble));
                    $add(tally, $add($shuffle(table, $and(bits, nibble)), high))
                }
            }

            #[inline(always)]
            fn count_in_halves(bits: $register) -> $register {
                unsafe { $sum8(Self::weigh($set(0), bits, &BitWeight::ONE), $set(0x0101_0101)) }
            }

            #[inline(always)]
            fn total(tally: $register) -> $register {
                unsafe { $sum16($sum8(tally, $set(0x0101_0101)), $set(0x0001_0001)) }
            }
        }
    };
}

byte_tally!(Avx2, __m256i: _mm256_set1_epi32 _mm256_add_epi32 _mm256_and_si256 _mm256_srli_epi32
    _mm256_shuffle_epi8 _mm256_broadcastsi128_si256 _mm256_maddubs_epi16 _mm256_madd_epi16);
byte_tally!(Avx512, __m512i: _mm512_set1_epi32 _mm512_add_epi32 _mm512_and_si512 _mm512_srli_epi32
    _mm512_shuffle_epi8 _mm512_broadcast_i32x4 _mm512_maddubs_epi16 _mm512_madd_epi16);

/// Counts a lane's bits in one instruction, and weighs and adds them in another.
impl Vnni {
    #[inline(always)]
    fn weigh(tally: __m512i, bits: __m512i, weight: &BitWeight) -> __m512i {
        unsafe {
            _mm512_dpbusd_epi32(tally, _mm512_popcnt_epi32(bits), _mm512_set1_epi32(weight.each as i32))
        }
    }

    #[inline(always)]
    fn count_in_halves(bits: __m512i) -> __m512i {
        unsafe { _mm512_popcnt_epi32(bits) }
    }

    #[inline(always)]
    fn total(tally: __m512i) -> __m512i {
        tally
    }
}

impl Avx2 {
    #[inline(always)]
    fn is_clear(a: __m256i) -> bool {
        unsafe { _mm256_testz_si256(a, a) != 0 }
    }

    #[inline(always)]
    fn below(a: __m256i, b: __m256i) -> __m256i {
        unsafe { _mm256_andnot_si256(_mm256_cmpeq_epi32(_mm256_max_epu32(a, b), a), _mm256_set1_epi32(1)) }
    }

    /// The even lanes of `even` and the odd lanes of `odd`.
    #[inline(always)]
    fn interleave(even: __m256i, odd: __m256i) -> __m256i {
        unsafe { _mm256_blend_epi32::<0xAA>(even, odd) }
    }

    /// Undoes the order in which packing leaves the lanes.
    #[inline(always)]
    fn in_order(packed: __m256i) -> __m256i {
        unsafe { _mm256_permute4x64_epi64::<0b11_01_10_00>(packed) }
    }
}

impl Avx512 {
    #[inline(always)]
    fn is_clear(a: __m512i) -> bool {
        unsafe { _mm512_test_epi32_mask(a, a) == 0 }
    }

    #[inline(always)]
    fn below(a: __m512i, b: __m512i) -> __m512i {
        unsafe { _mm512_maskz_set1_epi32(_mm512_cmplt_epu32_mask(a, b), 1) }
    }

    #[inline(always)]
    fn interleave(even: __m512i, odd: __m512i) -> __m512i {
        unsafe { _mm512_mask_blend_epi32(0xAAAA, even, odd) }
    }

    #[inline(always)]
    fn in_order(packed: __m512i) -> __m512i {
        unsafe { _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed) }
    }
}
