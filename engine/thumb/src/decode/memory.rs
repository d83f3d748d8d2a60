//! The 32-bit load and store encodings.

use super::{Bits, signed_offset, without_pc};
use crate::op::{Address, Block, LR, Op, PC, Reg, SP, UNDEFINED, Width, ZERO};

fn indexed(rn: Reg, offset: u32, before: bool, write_back: bool) -> Address {
    match (before, write_back) {
        (true, false) => Address::Offset { rn, offset },
        (true, true) => Address::PreIndexed { rn, offset },
        (false, _) => Address::PostIndexed { rn, offset },
    }
}

fn literal(pc: u32, offset: u32) -> Address {
    Address::Offset { rn: ZERO, offset: (pc & !3).wrapping_add(offset) }
}

pub fn single(word: Bits, pc: u32) -> Op {
    let (rt, rn, rm) = (word.reg(12), word.reg(16), word.reg(0));
    let (load, signed) = (word.bit(20), word.bit(24));
    let width = match word.field(21, 2) {
        _ if !load && (signed || rn == PC || rt == PC) => return UNDEFINED,
        0 => Width::Byte,
        1 => Width::Half,
        2 if !signed => Width::Word,
        _ => return UNDEFINED,
    };
    let address = if rn == PC {
        literal(pc, signed_offset(word.bit(23), word.field(0, 12)))
    } else if word.bit(23) {
        Address::Offset { rn, offset: word.field(0, 12) }
    } else if word.bit(11) && (word.bit(10) || word.bit(8)) {
        indexed(rn, signed_offset(word.bit(9), word.field(0, 8)), word.bit(10), word.bit(8))
    } else if word.field(6, 6) == 0 && rm != PC {
        Address::Register { rn, rm, shift: word.small(4, 2) }
    } else {
        return UNDEFINED;
    };
    match (load, rt, width) {
        _ if address.written_back() == Some(rt) => UNDEFINED,
        (false, ..) => Op::Store { width, rt, address },
        // LDRT and its kin are plain loads to privileged code, but cannot load the PC.
        (true, PC, _) if rn != PC && !word.bit(23) && word.field(8, 4) == 0b1110 => UNDEFINED,
        (true, PC, Width::Word) => Op::LoadPc { address },
        (true, PC, _) if address.written_back().is_some() => UNDEFINED,
        // PLD and PLI: these cores have no cache to preload.
        (true, PC, _) => Op::Nop,
        (true, ..) => Op::Load { width, signed, rt, address },
    }
}

pub fn multiple(word: Bits) -> Op {
    let (rn, list, load) = (word.reg(16), word.0 as u16, word.bit(20));
    let block = Block { rn, below: word.bit(24), write_back: word.bit(21) };
    let has = |register: Reg| word.bit(register.into());
    // The manual wants two registers or more, but clang assembles a list of one as written.
    let bad_list = list == 0 || has(SP) || (has(PC) && (has(LR) || !load));
    if word.bit(24) == word.bit(23) || rn == PC || bad_list || (block.write_back && has(rn)) {
        UNDEFINED
    } else if load {
        Op::LoadMultiple { list, block }
    } else {
        Op::StoreMultiple { list, block }
    }
}

pub fn pair_or_exclusive(word: Bits, pc: u32) -> Op {
    let (rt, rt2, rn) = (word.reg(12), word.reg(8), word.reg(16));
    let (before, write_back, load) = (word.bit(24), word.bit(21), word.bit(20));
    if !before && !write_back {
        return exclusive_or_table(word, pc);
    }
    let offset = signed_offset(word.bit(23), 4 * word.field(0, 8));
    let address = match rn {
        PC if write_back || !load => return UNDEFINED,
        PC => literal(pc, offset),
        _ if write_back && (rn == rt || rn == rt2) => return UNDEFINED,
        _ => indexed(rn, offset, before, write_back),
    };
    let op = match load {
        true if rt == rt2 => UNDEFINED,
        true => Op::LoadPair { rt, rt2, address },
        false => Op::StorePair { rt, rt2, address },
    };
    without_pc(&[rt, rt2], op)
}

/// LDA, STL and their narrower forms.
fn ordered(word: Bits, width: Width) -> Op {
    let (rt, rn) = (word.reg(12), word.reg(16));
    let address = Address::Offset { rn, offset: 0 };
    let op = match word.bit(20) {
        _ if rt == SP || word.reg(0) != PC => UNDEFINED,
        true => Op::LoadAcquire { width, rt, address },
        false => Op::StoreRelease { width, rt, address },
    };
    without_pc(&[rt, rn], op)
}

/// With one core and no buffer to drain, LDAEX and STLEX do what LDREX and STREX do.
fn exclusive_or_table(word: Bits, pc: u32) -> Op {
    let (rt, rn, rm, load) = (word.reg(12), word.reg(16), word.reg(0), word.bit(20));
    let narrow = if word.bit(4) { Width::Half } else { Width::Byte };
    let (width, rd, offset) = match (word.bit(23), word.field(5, 7)) {
        (false, _) => (Width::Word, word.reg(8), 4 * word.field(0, 8)),
        (true, 0b111_1010 | 0b111_1110) => (narrow, rm, 0),
        (true, 0b111_1111) if !word.bit(4) => (Width::Word, rm, 0),
        (true, 0b111_1100) => return ordered(word, narrow),
        (true, 0b111_1101) if !word.bit(4) => return ordered(word, Width::Word),
        (true, 0) if load && rt == PC => {
            let offset = if rn == PC { pc } else { 0 };
            return without_pc(&[rm], Op::TableBranch { width: narrow, rn, rm, offset });
        }
        _ => return UNDEFINED,
    };
    let address = Address::Offset { rn, offset };
    match load {
        _ if rt == SP => UNDEFINED,
        true if rd == PC => without_pc(&[rt, rn], Op::LoadExclusive { width, rt, address }),
        false if rd != rt && rd != rn => {
            without_pc(&[rd, rt, rn], Op::StoreExclusive { width, rd, rt, address })
        }
        _ => UNDEFINED,
    }
}
