//! Turns a tile from one row a cycle into one row a lane.

use crate::Level;

/// Copies `tile[cycle * rows.len() + lane]` to `rows[lane][cycle]`.
#[inline(always)]
pub fn transpose(level: Level, tile: &[i16], rows: &mut [&mut [i16]]) {
    let lanes = rows.len();
    let cycles = tile.len() / lanes;
    assert!(rows.iter().all(|row| row.len() >= cycles));
    let done = match (level.min(Level::detected()), lanes) {
        // SAFETY: the processor has the instructions, and the rows are long enough.
        #[cfg(target_arch = "x86_64")]
        (Level::Avx512 | Level::Vnni, 32) => unsafe { x86::avx512(tile, rows) },
        #[cfg(target_arch = "x86_64")]
        (_, 8 | 16 | 32) => unsafe { x86::sse2(tile, rows) },
        _ => 0,
    };
    for (lane, row) in rows.iter_mut().enumerate() {
        for cycle in done..cycles {
            row[cycle] = tile[cycle * lanes + lane];
        }
    }
}

/// Each does the whole square blocks, and says how many cycles they cover.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    /// Transposes the 8 x 8 values in each 128-bit part of eight registers: three perfect shuffles rotate the six
    /// bits of a value's index by three.
    macro_rules! eight_by_eight {
        ($block:ident, $low:ident, $high:ident) => {
            for _ in 0..3 {
                let before = $block;
                for i in 0..4 {
                    $block[2 * i] = $low(before[i], before[i + 4]);
                    $block[2 * i + 1] = $high(before[i], before[i + 4]);
                }
            }
        };
    }

    #[inline(always)]
    pub unsafe fn sse2(tile: &[i16], rows: &mut [&mut [i16]]) -> usize {
        let lanes = rows.len();
        let cycles = tile.len() / lanes / 8 * 8;
        for (lane, rows) in (0..).step_by(8).zip(rows.as_chunks_mut::<8>().0) {
            for cycle in (0..cycles).step_by(8) {
                unsafe {
                    let mut block = [_mm_setzero_si128(); 8];
                    for (i, values) in block.iter_mut().enumerate() {
                        *values = _mm_loadu_si128(tile.as_ptr().add((cycle + i) * lanes + lane).cast());
                    }
                    eight_by_eight!(block, _mm_unpacklo_epi16, _mm_unpackhi_epi16);
                    for (row, values) in rows.iter_mut().zip(block) {
                        _mm_storeu_si128(row.as_mut_ptr().add(cycle).cast(), values);
                    }
                }
            }
        }
        cycles
    }

    #[target_feature(enable = "avx512f,avx512bw")]
    pub unsafe fn avx512(tile: &[i16], rows: &mut [&mut [i16]]) -> usize {
        let squares = tile.as_chunks::<{ 32 * 32 }>().0;
        for (cycle, square) in (0..).step_by(32).zip(squares) {
            // Part p of blocks[b][i] holds cycles 8b to 8b + 7 of lane 8p + i.
            let mut blocks = [[_mm512_setzero_si512(); 8]; 4];
            for (b, done) in blocks.iter_mut().enumerate() {
                let mut block = *done;
                for (i, values) in block.iter_mut().enumerate() {
                    *values = unsafe { _mm512_loadu_si512(square.as_ptr().add(32 * (8 * b + i)).cast()) };
                }
                eight_by_eight!(block, _mm512_unpacklo_epi16, _mm512_unpackhi_epi16);
                *done = block;
            }
            let even = |a, b| _mm512_shuffle_i64x2::<0b10_00_10_00>(a, b);
            let odd = |a, b| _mm512_shuffle_i64x2::<0b11_01_11_01>(a, b);
            for i in 0..8 {
                let [a, b, c, d] = [blocks[0][i], blocks[1][i], blocks[2][i], blocks[3][i]];
                let [a, b, c, d] = [even(a, b), even(c, d), odd(a, b), odd(c, d)];
                for (part, values) in [even(a, b), even(c, d), odd(a, b), odd(c, d)].into_iter().enumerate() {
                    unsafe { _mm512_storeu_si512(rows[8 * part + i].as_mut_ptr().add(cycle).cast(), values) };
                }
            }
        }
        32 * squares.len()
    }
}
