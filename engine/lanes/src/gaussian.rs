//! Turns random bits into Gaussian noise by table look-ups, the same on every processor.
//!
//! A sample is a weighted sum of eight nibbles, each of which picks one of sixteen values that were fitted to
//! make the sum normal. Its distribution function is within 0.0003 of the normal one, and it ends at 5.9
//! standard deviations.

use crate::Level;

/// Samples that are made at a time, from four random bytes each.
pub const BLOCK: usize = 32;

const LOW: [i8; 16] = [0, 5, 11, 14, 20, 24, 42, 61, 0, -5, -11, -14, -20, -24, -42, -61];
const HIGH: [i8; 16] = [3, 3, 9, 15, 24, 30, 36, 63, -3, -3, -9, -15, -24, -30, -36, -63];
/// For two bytes from the first half of a block, and two from the second. The sum always fits an `i16`.
const WEIGHTS: [[u8; 2]; 2] = [[71, 67], [64, 61]];
const DEVIATION: f32 = 5483.7;

const BYTES: [i8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < 256 {
        table[byte] = LOW[byte % 16] + HIGH[byte / 16];
        byte += 1;
    }
    table
};

/// Adds noise of deviation `sigma` (below 2^19) to whole blocks of samples, saturating as an ADC would.
#[inline(always)]
pub fn add(level: Level, random: &[[u8; 4 * BLOCK]], samples: &mut [[i16; BLOCK]], sigma: f32) {
    let scale = (sigma / DEVIATION * 32768.0 + 0.5) as i64;
    #[cfg(target_arch = "x86_64")]
    if let Ok(scale) = i16::try_from(scale) {
        match level.min(Level::detected()) {
            // SAFETY: the processor has the instructions.
            Level::Avx512 | Level::Vnni => return unsafe { x86::avx512(random, samples, scale) },
            Level::Avx2 => return unsafe { x86::avx2(random, samples, scale) },
            Level::Baseline => {}
        }
    }
    let _ = level;
    for (bytes, block) in random.iter().zip(samples) {
        for (i, sample) in block.iter_mut().enumerate() {
            let term = |half: usize, k: usize| {
                i64::from(BYTES[usize::from(bytes[2 * BLOCK * half + 2 * i + k])])
                    * i64::from(WEIGHTS[half][k])
            };
            let noise = ((term(0, 0) + term(0, 1) + term(1, 0) + term(1, 1)) * scale + (1 << 14)) >> 15;
            *sample = (i64::from(*sample) + noise).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{BLOCK, HIGH, LOW, WEIGHTS};

    macro_rules! kernel {
        ($name:ident, $features:literal, $register:ty: $table:ident $set:ident $and:ident $shift:ident $shuffle:ident
         $add8:ident $dot:ident $add16:ident $scale:ident $saturate:ident) => {
            #[target_feature(enable = $features)]
            pub fn $name(random: &[[u8; 4 * BLOCK]], samples: &mut [[i16; BLOCK]], scale: i16) {
                const WIDTH: usize = size_of::<$register>();
                // SAFETY: these are plain integers of one size.
                let table = |values| $table(unsafe { transmute::<[i8; 16], __m128i>(values) });
                let (low, high, nibble) = (table(LOW), table(HIGH), $set(0x0F0F));
                for (bytes, block) in random.iter().zip(samples) {
                    for (i, part) in block.as_chunks_mut::<{ WIDTH / 2 }>().0.iter_mut().enumerate() {
                        let term = |half: usize| {
                            let bits = bytes.as_chunks::<WIDTH>().0[2 * BLOCK * half / WIDTH + i];
                            let bits = unsafe { transmute::<[u8; WIDTH], $register>(bits) };
                            let upper = $shuffle(high, $and($shift::<4>(bits), nibble));
                            let values = $add8($shuffle(low, $and(bits, nibble)), upper);
                            $dot($set(i16::from_le_bytes(WEIGHTS[half])), values)
                        };
                        let noise = $scale($add16(term(0), term(1)), $set(scale));
                        let clean = unsafe { transmute::<[i16; WIDTH / 2], $register>(*part) };
                        *part = unsafe { transmute::<$register, [i16; WIDTH / 2]>($saturate(clean, noise)) };
                    }
                }
            }
        };
    }

    kernel!(avx2, "avx2", __m256i: _mm256_broadcastsi128_si256 _mm256_set1_epi16 _mm256_and_si256
        _mm256_srli_epi16 _mm256_shuffle_epi8 _mm256_add_epi8 _mm256_maddubs_epi16 _mm256_add_epi16
        _mm256_mulhrs_epi16 _mm256_adds_epi16);
    kernel!(avx512, "avx512f,avx512bw", __m512i: _mm512_broadcast_i32x4 _mm512_set1_epi16 _mm512_and_si512
        _mm512_srli_epi16 _mm512_shuffle_epi8 _mm512_add_epi8 _mm512_maddubs_epi16 _mm512_add_epi16
        _mm512_mulhrs_epi16 _mm512_adds_epi16);
}
