//! The condition flags. Instructions set them far more often than they read them, so they are stored in the form
//! that is cheapest to set: see [`slot`].

use machine::{Observer, Word};

use super::Gate;
use crate::cortex::{Cpu, slot};

#[inline(always)]
fn note_source<W: Word, O: Observer>(m: &mut Cpu<W, O>) {
    if W::TAINTED {
        m.control.flags_from = m.instruction_address();
    }
}

#[inline(always)]
pub(super) fn set_negative_and_zero<W: Word, O: Observer>(m: &mut Cpu<W, O>, gate: Gate, result: W) {
    if gate.only_carry {
        return;
    }
    note_source(m);
    gate.set_flag(m, slot::NEGATIVE, result);
    gate.set_flag(m, slot::NONZERO, result);
}

/// 1 in the lanes where a four-bit condition code holds.
#[inline(always)]
pub fn holds<W: Word, O: Observer>(m: &Cpu<W, O>, condition: u8) -> W {
    let value = match condition / 2 {
        0 => m.reg(slot::NONZERO).is_zero(),
        1 => m.reg(slot::CARRY),
        2 => m.reg(slot::NEGATIVE) >> 31,
        3 => m.reg(slot::OVERFLOW) >> 31,
        4 => m.reg(slot::CARRY) & !m.reg(slot::NONZERO).is_zero(),
        5 => !(m.reg(slot::NEGATIVE) ^ m.reg(slot::OVERFLOW)) >> 31,
        6 => (!(m.reg(slot::NEGATIVE) ^ m.reg(slot::OVERFLOW)) >> 31) & !m.reg(slot::NONZERO).is_zero(),
        _ => return W::splat(1),
    };
    value ^ u32::from(condition % 2)
}

#[inline(always)]
pub fn apsr<W: Word, O: Observer>(m: &Cpu<W, O>) -> W {
    (m.reg(slot::NEGATIVE) & (1 << 31))
        | (m.reg(slot::NONZERO).is_zero() << 30)
        | (m.reg(slot::CARRY) << 29)
        | (m.reg(slot::OVERFLOW) >> 31 << 28)
        | (m.reg(slot::SATURATED) << 27)
        | (m.reg(slot::GE) << 16)
}

#[inline(always)]
pub fn set_conditions<W: Word, O: Observer>(m: &mut Cpu<W, O>, nzcv: W) {
    note_source(m);
    m.regs[usize::from(slot::NEGATIVE)] = nzcv;
    m.regs[usize::from(slot::NONZERO)] = (!nzcv).bit(30);
    m.regs[usize::from(slot::CARRY)] = nzcv.bit(29);
    m.regs[usize::from(slot::OVERFLOW)] = nzcv << 3;
}

/// Bit 1 of `mask` selects N, Z, C, V and Q, and bit 0 the GE bits.
#[inline(always)]
pub fn set_apsr<W: Word, O: Observer>(m: &mut Cpu<W, O>, apsr: W, mask: u8) {
    if mask & 2 != 0 {
        set_conditions(m, apsr);
        m.regs[usize::from(slot::SATURATED)] = apsr.bit(27);
    }
    if mask & 1 != 0 {
        m.regs[usize::from(slot::GE)] = (apsr >> 16) & 15;
    }
}
