//! The FPU's moves, loads and stores. Integer code uses its registers as spill space; its arithmetic is refused.

use super::{Bits, signed_offset, without_pc};
use crate::op::{Block, Fpu, Op, PC, Refusal, UNDEFINED, ZERO};

const REGISTERS: u32 = 32;

/// The first single-precision register that a four-bit field and its extra bit name.
fn first_single(word: Bits, field: u32, extra: u32, double: bool) -> u8 {
    let (field, extra) = (word.small(field, 4), word.small(extra, 1));
    if double { 2 * (extra << 4 | field) } else { field << 1 | extra }
}

pub fn decode(word: Bits, pc: u32) -> Op {
    if word.field(9, 3) != 0b101 {
        return UNDEFINED;
    }
    match word.field(21, 5) {
        0b00010 => pair(word),
        0b00100..=0b01111 => transfer(word, pc),
        0b10000..=0b10111 if word.bit(4) => single(word),
        0b10000..=0b10111 => within(word),
        _ => UNDEFINED,
    }
}

fn pair(word: Bits) -> Op {
    let (rt, rt2, s) = (word.reg(12), word.reg(16), first_single(word, 0, 5, word.bit(8)));
    let op = match word.bit(20) {
        _ if word.0 & 0xD0 != 0x10 || u32::from(s) + 2 > REGISTERS => UNDEFINED,
        true if rt == rt2 => UNDEFINED,
        true => Op::Fpu(Fpu::PairToCore { rt, rt2, s }),
        false => Op::Fpu(Fpu::PairFromCore { rt, rt2, s }),
    };
    without_pc(&[rt, rt2], op)
}

fn transfer(word: Bits, pc: u32) -> Op {
    let (before, add, write_back, load) = (word.bit(24), word.bit(23), word.bit(21), word.bit(20));
    let (rn, double, count) = (word.reg(16), word.bit(8), word.small(0, 8));
    let s = first_single(word, 12, 22, double);
    let one_register = before && !write_back;
    let words = if one_register { 1 + u8::from(double) } else { count };
    if words == 0 || u32::from(s) + u32::from(words) > REGISTERS || (double && words % 2 == 1) {
        return UNDEFINED;
    }
    let offset = signed_offset(add, 4 * u32::from(count));
    Op::Fpu(match (one_register, rn) {
        (true, PC) if load => {
            Fpu::Transfer { load, s, words, rn: ZERO, offset: (pc & !3).wrapping_add(offset) }
        }
        (_, PC) => return UNDEFINED,
        (true, _) => Fpu::Transfer { load, s, words, rn, offset },
        (false, _) if before == add => return UNDEFINED,
        (false, _) => Fpu::TransferBlock { load, s, words, block: Block { rn, below: before, write_back } },
    })
}

/// Between one core register and the FPU.
fn single(word: Bits) -> Op {
    let (rt, to_core, double) = (word.reg(12), word.bit(20), word.bit(8));
    let s = first_single(word, 16, 7, double) + word.small(21, 1);
    let fpu = match word.0 & 0xFFFF_0FFF {
        0xEEF1_0A10 if rt == PC => return Op::Fpu(Fpu::StatusToFlags),
        0xEEF1_0A10 => Fpu::ReadStatus { rt },
        0xEEE1_0A10 => Fpu::WriteStatus { rt },
        _ if word.0 & 0x00C0_006F != 0 || (word.bit(21) && !double) || u32::from(s) >= REGISTERS => {
            return UNDEFINED;
        }
        _ if to_core => Fpu::ToCore { rt, s },
        _ => Fpu::FromCore { rt, s },
    };
    without_pc(&[rt], Op::Fpu(fpu))
}

/// From one FPU register, or a constant, to another.
fn within(word: Bits) -> Op {
    let to = first_single(word, 12, 22, false);
    if word.0 & 0xFFBF_0FD0 == 0xEEB0_0A40 {
        Op::Fpu(Fpu::Copy { to, from: first_single(word, 0, 5, false) })
    } else if word.0 & 0xFFB0_0FF0 == 0xEEB0_0A00 {
        let exponent = if word.bit(18) { 0b0111_1100 } else { 0b1000_0000 } | word.field(16, 2);
        Op::Fpu(Fpu::Constant {
            s: to,
            value: word.field(19, 1) << 31 | exponent << 23 | word.field(0, 4) << 19,
        })
    } else {
        Op::Refused(Refusal::FloatingPoint)
    }
}
