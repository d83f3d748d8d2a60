//! The 32-bit multiply and divide encodings. An addend field of 15 means none, which is what `ZERO` reads as.

use super::{Bits, without_pc};
use crate::op::{Dsp, Op, PC, SetFlags, UNDEFINED};

/// Those with a 32-bit result.
pub fn short(word: Bits) -> Op {
    let (rd, rn, rm, ra) = (word.reg(8), word.reg(16), word.reg(0), word.reg(12));
    let dsp = |dsp| Op::Dsp { dsp, rd, rn, rm, ra };
    let op = match (word.field(20, 3), word.field(4, 4)) {
        (0, 0) if ra == PC => Op::Multiply { flags: SetFlags::Never, rd, rn, rm },
        (0, 1) | (6, _) if ra == PC => UNDEFINED,
        (0, 0 | 1) => Op::MultiplyAdd { subtract: word.bit(4), rd, rn, rm, ra },
        (1, 0..=3) => dsp(Dsp::MultiplyHalves { top_n: word.bit(5), top_m: word.bit(4) }),
        (kind @ (2 | 4), 0 | 1) => dsp(Dsp::MultiplyDual { subtract: kind == 4, exchange: word.bit(4) }),
        (3, 0 | 1) => dsp(Dsp::MultiplyWordByHalf { top_m: word.bit(4) }),
        (kind @ (5 | 6), 0 | 1) => dsp(Dsp::MultiplyTop { subtract: kind == 6, round: word.bit(4) }),
        (7, 0) => dsp(Dsp::SumOfDifferences),
        _ => UNDEFINED,
    };
    without_pc(&[rd, rn, rm], op)
}

/// Those with a 64-bit result, and division.
pub fn long(word: Bits) -> Op {
    let (low, high, rn, rm) = (word.reg(12), word.reg(8), word.reg(16), word.reg(0));
    let dsp = |dsp| Op::Dsp { dsp, rd: high, rn, rm, ra: low };
    let signed = !word.bit(21);
    let op = match (word.field(20, 3), word.field(4, 4)) {
        (1 | 3, 15) if low == PC => Op::Divide { signed, rd: high, rn, rm },
        _ if low == PC || low == high => UNDEFINED,
        (0 | 2 | 4 | 6, 0) => Op::MultiplyLong { signed, accumulate: word.bit(22), low, high, rn, rm },
        (4, 8..=11) => dsp(Dsp::LongHalves { top_n: word.bit(5), top_m: word.bit(4) }),
        (4 | 5, 12 | 13) => dsp(Dsp::LongDual { subtract: word.bit(20), exchange: word.bit(4) }),
        (6, 6) => Op::Umaal { low, high, rn, rm },
        _ => UNDEFINED,
    };
    without_pc(&[high, rn, rm], op)
}
