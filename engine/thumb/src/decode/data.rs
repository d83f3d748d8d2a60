//! The 32-bit data-processing encodings.

use super::{Bits, SHIFTS, shifted, signed_offset, without_pc};
use crate::op::{Alu, Dsp, Op, Operand, Overflow, PC, Packing, SetFlags, UNDEFINED, Unary, Width, ZERO};

fn flags(word: Bits) -> SetFlags {
    if word.bit(20) { SetFlags::Always } else { SetFlags::Never }
}

/// The five bits imm3:imm2, a shift amount or a bit position.
fn position(word: Bits) -> u8 {
    word.small(12, 3) << 2 | word.small(6, 2)
}

/// The twelve bits i:imm3:imm8.
fn twelve_bits(word: Bits) -> u32 {
    word.field(26, 1) << 11 | word.field(12, 3) << 8 | word.field(0, 8)
}

fn with_operand(word: Bits, operand: Operand) -> Op {
    let (rd, rn) = (word.reg(8), word.reg(16));
    let alu = match word.field(21, 4) {
        0 => Alu::And,
        1 => Alu::Bic,
        2 => Alu::Orr,
        3 => Alu::Orn,
        4 => Alu::Eor,
        8 => Alu::Add,
        10 => Alu::Adc,
        11 => Alu::Sbc,
        13 => Alu::Sub,
        14 => Alu::Rsb,
        _ => return UNDEFINED,
    };
    let can_compare = word.bit(20) && matches!(alu, Alu::And | Alu::Eor | Alu::Add | Alu::Sub);
    let can_move = matches!(alu, Alu::Orr | Alu::Orn);
    if (rd == PC && !can_compare) || (rn == PC && !can_move) {
        return UNDEFINED;
    }
    Op::Data { alu, flags: flags(word), rd, rn, operand }
}

pub fn modified_immediate(word: Bits) -> Op {
    let (code, byte) = (twelve_bits(word), word.field(0, 8));
    let operand = match code >> 8 {
        1..=3 if byte == 0 => return UNDEFINED,
        pattern @ 0..=3 => {
            Operand::constant(byte * [1, 0x0001_0001, 0x0100_0100, 0x0101_0101][pattern as usize])
        }
        _ => Operand::Constant { value: (0x80 | byte).rotate_right(code >> 7), rotated: true },
    };
    with_operand(word, operand)
}

pub fn shifted_register(word: Bits) -> Op {
    let (rd, rn, rm) = (word.reg(8), word.reg(16), word.reg(0));
    if word.bit(15) || rm == PC {
        UNDEFINED
    } else if word.field(20, 5) == 0b01100 && !word.bit(4) {
        let dsp = Dsp::PackHalves { top_bottom: word.bit(5), amount: position(word) };
        without_pc(&[rd, rn], Op::Dsp { dsp, rd, rn, rm, ra: ZERO })
    } else {
        with_operand(word, shifted(rm, word.field(4, 2), position(word)))
    }
}

pub fn plain_immediate(word: Bits, pc: u32) -> Op {
    let (rd, rn) = (word.reg(8), word.reg(16));
    let (constant, lsb, last) = (twelve_bits(word), position(word), word.small(0, 5));
    let sixteen_bits = word.field(16, 4) << 12 | constant;
    let data =
        |alu, rn, value| Op::Data { alu, flags: SetFlags::Never, rd, rn, operand: Operand::constant(value) };
    let op = match word.field(20, 5) {
        0 | 10 if rn == PC => {
            data(Alu::Orr, ZERO, (pc & !3).wrapping_add(signed_offset(!word.bit(23), constant)))
        }
        0 => data(Alu::Add, rn, constant),
        10 => data(Alu::Sub, rn, constant),
        4 => data(Alu::Orr, ZERO, sixteen_bits),
        12 => Op::MoveTop { rd, value: sixteen_bits as u16 },
        _ if word.bit(26) || word.bit(5) => UNDEFINED,
        22 if last >= lsb => Op::InsertBits { rd, rn, lsb, bits: last - lsb + 1 },
        _ if rn == PC => UNDEFINED,
        20 | 28 if lsb + last < 32 => Op::ExtractBits { signed: !word.bit(23), rd, rn, lsb, bits: last + 1 },
        16 | 18 | 24 | 26 => {
            let (signed, right) = (!word.bit(23), word.bit(21));
            let bits = last + u8::from(signed);
            let dsp = match (right, lsb) {
                (true, 0) if last > 15 => return UNDEFINED,
                (true, 0) => Dsp::SaturateHalves { signed, bits },
                _ => Dsp::Saturate { signed, bits, right, amount: lsb },
            };
            Op::Dsp { dsp, rd, rn, rm: ZERO, ra: ZERO }
        }
        _ => UNDEFINED,
    };
    without_pc(&[rd], op)
}

pub fn register(word: Bits) -> Op {
    let (rd, rn, rm) = (word.reg(8), word.reg(16), word.reg(0));
    let dsp = |dsp| Op::Dsp { dsp, rd, rn, rm, ra: ZERO };
    let unary = |unary| if rn == rm { Op::Unary { unary, rd, rm } } else { UNDEFINED };
    let (signed, rotation) = (!word.bit(20), 8 * word.small(4, 2));
    let op = match (word.field(20, 4), word.field(4, 4)) {
        _ if word.field(12, 4) != 15 => UNDEFINED,
        (0 | 1, 8..=11) => Op::Extend { width: Width::Half, signed, rd, rn, rm, rotation },
        (2 | 3, 8..=11) => dsp(Dsp::ExtendBytePair { signed, rotation }),
        (4 | 5, 8..=11) => Op::Extend { width: Width::Byte, signed, rd, rn, rm, rotation },
        _ if rn == PC => UNDEFINED,
        (kind @ 0..=7, 0) => {
            Op::ShiftByRegister { shift: SHIFTS[kind as usize / 2], flags: flags(word), rd, rn, rm }
        }
        (8..=15, 0..=7) => packed(word).map_or(UNDEFINED, dsp),
        (8, 8..=11) => dsp(Dsp::SaturatingAdd { double: word.bit(4), subtract: word.bit(5) }),
        (9, 8) => unary(Unary::Rev),
        (9, 9) => unary(Unary::Rev16),
        (9, 10) => unary(Unary::Rbit),
        (9, 11) => unary(Unary::Revsh),
        (10, 8) => dsp(Dsp::Select),
        (11, 8) => unary(Unary::Clz),
        _ => UNDEFINED,
    };
    without_pc(&[rd, rm], op)
}

fn packed(word: Bits) -> Option<Dsp> {
    let packing = match word.field(20, 3) {
        0 => Packing::Add8,
        1 => Packing::Add16,
        2 => Packing::AddSubExchanged,
        4 => Packing::Sub8,
        5 => Packing::Sub16,
        6 => Packing::SubAddExchanged,
        _ => return None,
    };
    let overflow = *[Overflow::Wrap, Overflow::Saturate, Overflow::Halve].get(word.field(4, 2) as usize)?;
    Some(Dsp::Packed { packing, signed: !word.bit(6), overflow })
}
