//! Turns a tile from one row a cycle into one row a lane.

/// Copies `tile[cycle * lanes + lane]` to `rows[lane * stride + cycle]`.
#[inline(always)]
pub fn transpose(tile: &[i16], lanes: usize, rows: &mut [i16], stride: usize) {
    let cycles = tile.len() / lanes;
    assert!(rows.len() >= (lanes - 1) * stride + cycles);
    let done = in_blocks(tile, lanes, rows, stride);
    for lane in 0..lanes {
        for cycle in done..cycles {
            rows[lane * stride + cycle] = tile[cycle * lanes + lane];
        }
    }
}

/// Does the whole blocks of 8 x 8, and says how many cycles they cover.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn in_blocks(tile: &[i16], lanes: usize, rows: &mut [i16], stride: usize) -> usize {
    use std::arch::x86_64::*;

    let cycles = if lanes.is_multiple_of(8) { tile.len() / lanes / 8 * 8 } else { 0 };
    for lane in (0..lanes).step_by(8) {
        for cycle in (0..cycles).step_by(8) {
            // SAFETY: every x86-64 has SSE2. The block lies in `tile`, and the caller checked `rows`.
            unsafe {
                let mut block = [_mm_setzero_si128(); 8];
                for (i, row) in block.iter_mut().enumerate() {
                    *row = _mm_loadu_si128(tile.as_ptr().add((cycle + i) * lanes + lane).cast());
                }
                // Three perfect shuffles rotate the six bits of an element's index by three.
                for _ in 0..3 {
                    let before = block;
                    for i in 0..4 {
                        block[2 * i] = _mm_unpacklo_epi16(before[i], before[i + 4]);
                        block[2 * i + 1] = _mm_unpackhi_epi16(before[i], before[i + 4]);
                    }
                }
                for (i, row) in block.into_iter().enumerate() {
                    _mm_storeu_si128(rows.as_mut_ptr().add((lane + i) * stride + cycle).cast(), row);
                }
            }
        }
    }
    cycles
}

#[cfg(not(target_arch = "x86_64"))]
fn in_blocks(_tile: &[i16], _lanes: usize, _rows: &mut [i16], _stride: usize) -> usize {
    0
}
