//! The hot loop: the sums of x, x², x³ and x⁴ down each column of a few rows.
//!
//! It is integer code, nearly all of it vectorised by the compiler, so every instruction set gives the
//! same bits.

use lanes::Level;

use crate::stretch::{Stretch, overflows};

/// The most rows in one call. More would overflow nothing, but outrun the processor's prefetchers.
pub const ROWS: usize = 32;
/// How many samples ahead of the loop each row is fetched.
const AHEAD: usize = 128;

/// Add `len` samples of each row, starting at `from` in the row and at `at` in the stretch.
pub fn add(level: Level, stretch: &mut Stretch, at: usize, rows: &[&[i16]], from: usize, len: usize) {
    assert!(rows.len() <= ROWS);
    match level {
        // SAFETY: every caller takes its level from `Level::best`, which asks the processor.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 | Level::Vnni => unsafe { add_avx512(stretch, at, rows, from, len) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe { add_avx2(stretch, at, rows, from, len) },
        _ => add_blocks::<16, 4>(stretch, at, rows, from, len, upper_sums),
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn add_avx512(stretch: &mut Stretch, at: usize, rows: &[&[i16]], from: usize, len: usize) {
    add_blocks::<32, 32>(stretch, at, rows, from, len, upper_sums);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn add_avx2(stretch: &mut Stretch, at: usize, rows: &[&[i16]], from: usize, len: usize) {
    add_blocks::<32, 16>(stretch, at, rows, from, len, |rows, from| upper_sums_avx2(rows, from));
}

/// `upper_sums` by hand, since the compiler takes AVX2's 64-bit products for slow and goes scalar.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn upper_sums_avx2(rows: &[&[i16]], from: usize) -> Upper<16> {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    let [mut third, mut wrapped, mut tops] = [[_mm256_setzero_si256(); 4]; 3];
    for row in rows {
        let samples = block::<_, 16>(row, from);
        for i in 0..4 {
            // SAFETY: this reads four of the 16 samples.
            let x = _mm256_cvtepi16_epi64(unsafe { _mm_loadl_epi64(samples[4 * i..].as_ptr().cast()) });
            let square = _mm256_mul_epi32(x, x);
            let fourth = _mm256_mul_epu32(square, square);
            third[i] = _mm256_add_epi64(third[i], _mm256_mul_epi32(square, x));
            wrapped[i] = _mm256_add_epi64(wrapped[i], fourth);
            tops[i] = _mm256_add_epi64(tops[i], _mm256_srli_epi64::<32>(fourth));
        }
    }
    // SAFETY: both sides are 128 bytes of plain integers.
    let [third, wrapped, tops] =
        unsafe { transmute::<[[__m256i; 4]; 3], [[u64; 16]; 3]>([third, wrapped, tops]) };
    (third.map(|sum| sum as i64), wrapped, tops)
}

/// `LOWER` and `UPPER` are how many columns' running sums fit the registers.
#[inline(always)]
fn add_blocks<const LOWER: usize, const UPPER: usize>(
    stretch: &mut Stretch,
    at: usize,
    rows: &[&[i16]],
    from: usize,
    len: usize,
    upper_block: impl Fn(&[&[i16]], usize) -> Upper<UPPER>,
) {
    let upper = !stretch.sums[2].is_empty();
    let whole = len - len % LOWER;
    for i in (0..whole).step_by(LOWER) {
        add_lower_powers::<LOWER>(stretch, at + i, rows, from + i);
        if upper {
            for j in (i..i + LOWER).step_by(UPPER) {
                add_upper_powers(stretch, at + j, upper_block(rows, from + j));
            }
        }
    }
    for i in whole..len {
        add_lower_powers::<1>(stretch, at + i, rows, from + i);
        if upper {
            add_upper_powers(stretch, at + i, upper_sums::<1>(rows, from + i));
        }
    }
}

#[inline(always)]
fn prefetch(_address: *const i16) {
    // SAFETY: a prefetch is a hint, and never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

#[inline(always)]
fn block<T, const W: usize>(values: &[T], at: usize) -> &[T; W] {
    values[at..at + W].try_into().expect("the slice has W items")
}

#[inline(always)]
fn block_mut<T, const W: usize>(values: &mut [T], at: usize) -> &mut [T; W] {
    (&mut values[at..at + W]).try_into().expect("the slice has W items")
}

/// Four squares overflow 32 bits. So the loop keeps their sum modulo 2^32 and the sum of their top
/// halves, which together give the true sum.
#[inline(always)]
fn add_lower_powers<const W: usize>(stretch: &mut Stretch, at: usize, rows: &[&[i16]], from: usize) {
    let (mut first, mut wrapped, mut tops) = ([0i32; W], [0u32; W], [0u32; W]);
    for row in rows {
        let samples = block::<_, W>(row, from);
        prefetch(samples.as_ptr().wrapping_add(AHEAD));
        for i in 0..W {
            let x = i32::from(samples[i]);
            let square = (x * x) as u32;
            first[i] += x;
            wrapped[i] = wrapped[i].wrapping_add(square);
            tops[i] += square >> 16;
        }
    }
    let sums = block_mut::<_, W>(&mut stretch.sums[0], at);
    for i in 0..W {
        sums[i] += i64::from(first[i]);
    }
    let sums = block_mut::<_, W>(&mut stretch.sums[1], at);
    for i in 0..W {
        sums[i] += (i64::from(tops[i]) << 16) + i64::from(wrapped[i].wrapping_sub(tops[i] << 16));
    }
}

/// The sums of x³, of x⁴ modulo 2^64, and of the top halves of x⁴: the same trick at twice the width.
type Upper<const W: usize> = ([i64; W], [u64; W], [u64; W]);

#[inline(always)]
fn upper_sums<const W: usize>(rows: &[&[i16]], from: usize) -> Upper<W> {
    let (mut third, mut wrapped, mut tops) = ([0i64; W], [0u64; W], [0u64; W]);
    for row in rows {
        let samples = block::<_, W>(row, from);
        for i in 0..W {
            let x = i64::from(samples[i]);
            let square = x * x;
            let fourth = (square * square) as u64;
            third[i] += square * x;
            wrapped[i] = wrapped[i].wrapping_add(fourth);
            tops[i] += fourth >> 32;
        }
    }
    (third, wrapped, tops)
}

/// What passes 63 bits goes to the stretch's carries.
#[inline(always)]
fn add_upper_powers<const W: usize>(stretch: &mut Stretch, at: usize, (third, wrapped, tops): Upper<W>) {
    let [_, _, thirds, fourths] = &mut stretch.sums;
    let (thirds, fourths) = (block_mut::<_, W>(thirds, at), block_mut::<_, W>(fourths, at));
    let mut carries = 0;
    for i in 0..W {
        let too_wide = -((tops[i] >> 30) as i64);
        carries |= too_wide | overflows(thirds[i], third[i]) | overflows(fourths[i], wrapped[i] as i64);
    }
    if carries >= 0 {
        for i in 0..W {
            thirds[i] += third[i];
            fourths[i] += wrapped[i] as i64;
        }
    } else {
        add_with_carries(stretch, at, (third, wrapped, tops));
    }
}

#[inline(never)]
fn add_with_carries<const W: usize>(stretch: &mut Stretch, at: usize, (third, wrapped, tops): Upper<W>) {
    for i in 0..W {
        let fourth = (i128::from(tops[i]) << 32) + i128::from(wrapped[i].wrapping_sub(tops[i] << 32));
        stretch.add_upper(at + i, [third[i].into(), fourth]);
    }
}
