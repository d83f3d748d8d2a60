//! The cache between the CPU and an FRAM that is too slow for it: two sets of two lines, of 64 bits each.
//!
//! The geometry is that of the FR2xx and FR4xx parts. A miss replaces the line of its set that was used less
//! recently, and waits for one cycle. Instructions and constants share the cache, and SRAM bypasses it.

use std::ops::Range;

use machine::{Class, Dependence, Observer, Step, Word};

use crate::Cpu;

const LINE_SHIFT: u32 = 3;
const SETS: usize = 2;
/// No address has this line.
const NO_LINE: u32 = u32::MAX;

#[derive(Clone)]
pub struct Cache {
    /// The addresses that go through it. Without wait states none do.
    fram: Range<u32>,
    /// The numbers of each set's lines, with the one that was used last in front.
    sets: [[u32; 2]; SETS],
    /// The cycles that were spent waiting since power-on.
    pub waits: u64,
}

impl Cache {
    pub fn new(fram: Range<u32>) -> Self {
        Self { fram, sets: [[NO_LINE; 2]; SETS], waits: 0 }
    }

    /// Whether the line was there. It is afterwards.
    fn hits(&mut self, line: u32) -> bool {
        let set = &mut self.sets[line as usize % SETS];
        let hit = set.contains(&line);
        if set[0] != line {
            *set = [line, set[0]];
        }
        hit
    }
}

#[inline(always)]
fn wait_for<W: Word, O: Observer>(m: &mut Cpu<W, O>, line: u32) {
    if !m.control.cache.hits(line) {
        m.control.cache.waits += 1;
        m.tick(Class::Stall);
    }
}

/// Waits for the words of an instruction. The CPU's fetch of the word after a jump is not modelled.
#[inline(always)]
pub fn fetch<W: Word, O: Observer>(m: &mut Cpu<W, O>, instruction: Range<u32>) {
    if m.control.cache.fram.contains(&instruction.start) {
        for line in instruction.start >> LINE_SHIFT..=(instruction.end - 1) >> LINE_SHIFT {
            wait_for(m, line);
        }
    }
}

/// Waits for data. Lanes share one cache, so they part if they read different lines of FRAM.
#[inline(always)]
pub fn read<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: W) -> Step {
    let Range { start, end } = m.control.cache.fram;
    if start == end {
        return Ok(());
    }
    let in_fram = (address.with_secret_bits(0) - start).lt(W::splat(end - start));
    let line = m.uniform(in_fram.select(address >> LINE_SHIFT, W::splat(NO_LINE)), Dependence::Cache)?;
    if line != NO_LINE {
        wait_for(m, line);
    }
    Ok(())
}
