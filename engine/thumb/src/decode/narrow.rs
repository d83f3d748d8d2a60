//! The 16-bit encodings.

use super::{Bits, shifted, sign_extend, system, without_pc};
use crate::op::SetFlags::{Always, Never, OutsideIt};
use crate::op::{
    Address, Alu, Block, LR, Op, Operand, PC, Refusal, Reg, SP, SetFlags, Shift, UNDEFINED, Unary, Width,
    ZERO,
};

fn data(alu: Alu, flags: SetFlags, rd: Reg, rn: Reg, operand: Operand) -> Op {
    Op::Data { alu, flags, rd, rn, operand }
}

fn transfer(load: bool, width: Width, rt: Reg, address: Address) -> Op {
    if load { Op::Load { width, signed: false, rt, address } } else { Op::Store { width, rt, address } }
}

pub fn decode(half: Bits, pc: u32) -> Op {
    let (r0, r3, r6, r8) = (half.low_reg(0), half.low_reg(3), half.low_reg(6), half.low_reg(8));
    let byte = half.field(0, 8);
    let load = half.bit(11);
    let offset_by = |width: Width| {
        transfer(load, width, r0, Address::Offset { rn: r3, offset: half.field(6, 5) * width as u32 })
    };
    let literal = (pc & !3).wrapping_add(4 * byte);
    match half.field(11, 5) {
        kind @ 0..=2 => data(Alu::Orr, OutsideIt, r0, ZERO, shifted(r3, kind, half.small(6, 5))),
        3 => {
            let operand = if half.bit(10) { Operand::constant(r6.into()) } else { Operand::Register(r6) };
            data(if half.bit(9) { Alu::Sub } else { Alu::Add }, OutsideIt, r0, r3, operand)
        }
        4 => data(Alu::Orr, OutsideIt, r8, ZERO, Operand::constant(byte)),
        5 => data(Alu::Sub, Always, ZERO, r8, Operand::constant(byte)),
        6 => data(Alu::Add, OutsideIt, r8, r8, Operand::constant(byte)),
        7 => data(Alu::Sub, OutsideIt, r8, r8, Operand::constant(byte)),
        8 if half.bit(10) => high_registers(half, pc),
        8 => low_registers(half),
        9 => transfer(true, Width::Word, r8, Address::Offset { rn: ZERO, offset: literal }),
        10 | 11 => {
            let address = Address::Register { rn: r3, rm: r6, shift: 0 };
            match half.field(9, 3) {
                3 => Op::Load { width: Width::Byte, signed: true, rt: r0, address },
                7 => Op::Load { width: Width::Half, signed: true, rt: r0, address },
                kind => {
                    transfer(load, [Width::Word, Width::Half, Width::Byte][kind as usize % 4], r0, address)
                }
            }
        }
        12 | 13 => offset_by(Width::Word),
        14 | 15 => offset_by(Width::Byte),
        16 | 17 => offset_by(Width::Half),
        18 | 19 => transfer(load, Width::Word, r8, Address::Offset { rn: SP, offset: 4 * byte }),
        20 => data(Alu::Orr, Never, r8, ZERO, Operand::constant(literal)),
        21 => data(Alu::Add, Never, r8, SP, Operand::constant(4 * byte)),
        22 | 23 => miscellaneous(half, pc),
        // What this stores for its own base is unknown.
        24 if half.bit(r8.into()) && byte.trailing_zeros() < r8.into() => UNDEFINED,
        24 | 25 => {
            let base_is_loaded = load && half.bit(r8.into());
            multiple(load, byte as u16, Block { rn: r8, below: false, write_back: !base_is_loaded })
        }
        26 | 27 => match half.small(8, 4) {
            14 => UNDEFINED,
            15 => Op::Refused(Refusal::SupervisorCall),
            condition => Op::BranchIf { condition, target: pc.wrapping_add(sign_extend(2 * byte, 9)) },
        },
        _ => Op::Branch { target: pc.wrapping_add(sign_extend(2 * half.field(0, 11), 12)) },
    }
}

fn multiple(load: bool, list: u16, block: Block) -> Op {
    match (list, load) {
        (0, _) => UNDEFINED,
        (_, true) => Op::LoadMultiple { list, block },
        (_, false) => Op::StoreMultiple { list, block },
    }
}

fn low_registers(half: Bits) -> Op {
    let (rd, rm) = (half.low_reg(0), half.low_reg(3));
    let update = |alu| data(alu, OutsideIt, rd, rd, Operand::Register(rm));
    let compare = |alu| data(alu, Always, ZERO, rd, Operand::Register(rm));
    let shift = |shift| Op::ShiftByRegister { shift, flags: OutsideIt, rd, rn: rd, rm };
    match half.field(6, 4) {
        0 => update(Alu::And),
        1 => update(Alu::Eor),
        2 => shift(Shift::Lsl),
        3 => shift(Shift::Lsr),
        4 => shift(Shift::Asr),
        5 => update(Alu::Adc),
        6 => update(Alu::Sbc),
        7 => shift(Shift::Ror),
        8 => compare(Alu::And),
        9 => data(Alu::Rsb, OutsideIt, rd, rm, Operand::constant(0)),
        10 => compare(Alu::Sub),
        11 => compare(Alu::Add),
        12 => update(Alu::Orr),
        13 => Op::Multiply { flags: OutsideIt, rd, rn: rm, rm: rd },
        14 => update(Alu::Bic),
        _ => data(Alu::Orn, OutsideIt, rd, ZERO, Operand::Register(rm)),
    }
}

fn high_registers(half: Bits, pc: u32) -> Op {
    let (rd, rm) = (half.low_reg(0) | half.small(7, 1) << 3, half.reg(3));
    let operand = if rm == PC { Operand::constant(pc) } else { Operand::Register(rm) };
    match half.field(8, 2) {
        0 if rd == PC => without_pc(&[rm], Op::BranchComputed { rm, offset: pc }),
        0 => data(Alu::Add, Never, rd, rd, operand),
        1 => without_pc(&[rd, rm], data(Alu::Sub, Always, ZERO, rd, operand)),
        2 if rd == PC => Op::BranchComputed { rm, offset: if rm == PC { pc } else { 0 } },
        2 => data(Alu::Orr, Never, rd, ZERO, operand),
        _ if half.field(0, 3) != 0 => UNDEFINED,
        _ => without_pc(&[rm], Op::BranchExchange { rm, link: half.bit(7) }),
    }
}

fn miscellaneous(half: Bits, pc: u32) -> Op {
    let (rd, rm) = (half.low_reg(0), half.low_reg(3));
    let list_with = |extra: Reg| (half.field(0, 8) | half.field(8, 1) << extra) as u16;
    match half.field(8, 4) {
        0 => {
            let alu = if half.bit(7) { Alu::Sub } else { Alu::Add };
            data(alu, Never, SP, SP, Operand::constant(4 * half.field(0, 7)))
        }
        1 | 3 | 9 | 11 => {
            let target = pc.wrapping_add(half.field(9, 1) << 6 | half.field(3, 5) << 1);
            Op::BranchIfZero { rn: rd, zero: !half.bit(11), target }
        }
        2 => {
            let width = if half.bit(6) { Width::Byte } else { Width::Half };
            Op::Extend { width, signed: !half.bit(7), rd, rn: ZERO, rm, rotation: 0 }
        }
        4 | 5 => multiple(false, list_with(LR), Block { rn: SP, below: true, write_back: true }),
        6 if half.field(5, 3) == 3 && matches!(half.field(0, 4), 1..=3) => {
            Op::MaskInterrupts { disable: half.bit(4), which: half.small(0, 2) }
        }
        10 => match half.field(6, 2) {
            0 => Op::Unary { unary: Unary::Rev, rd, rm },
            1 => Op::Unary { unary: Unary::Rev16, rd, rm },
            3 => Op::Unary { unary: Unary::Revsh, rd, rm },
            _ => UNDEFINED,
        },
        12 | 13 => multiple(true, list_with(PC), Block { rn: SP, below: false, write_back: true }),
        14 => Op::Refused(Refusal::Breakpoint),
        15 => match (half.field(4, 4), half.field(0, 4)) {
            (hint, 0) => system::hint(hint),
            (15, _) => UNDEFINED,
            (14, mask) if mask.count_ones() != 1 => UNDEFINED,
            _ => Op::IfThen { state: half.small(0, 8) },
        },
        _ => UNDEFINED,
    }
}
