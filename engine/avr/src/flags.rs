//! The status register. Most flags are overwritten unread, so each is kept as the word it derives from.

use machine::{Observer, Word};

use crate::Cpu;

/// Places in `Machine::regs`, after r0 to r31. This one is 0 or 1.
pub const CARRY: usize = 32;
/// Zero if Z is set.
pub const ZERO: usize = 33;
/// Bit 7 is N.
const NEGATIVE: usize = 34;
/// The carry into each bit of the last sum or difference. Bit 4 is H.
pub const CARRIES: usize = 35;
/// V in bit 0 and S in bit 1, when they are [`Overflow::Stored`].
const OVERFLOW: usize = 36;
pub const TRANSFER: usize = 37;
pub const INTERRUPTS: usize = 38;

/// Where V comes from. Unless they are stored, S is N xor V.
#[derive(Clone, Copy)]
pub enum Overflow {
    Clear,
    Carries,
    Stored,
}

/// Sets Z and N from a byte.
#[inline(always)]
pub fn note_result<W: Word, O: Observer>(m: &mut Cpu<W, O>, result: W, overflow: Overflow) {
    m.regs[ZERO] = result;
    m.regs[NEGATIVE] = result;
    m.control.overflow = overflow;
}

/// Sets Z, N, V and S.
#[inline(always)]
pub fn note_overflow<W: Word, O: Observer>(m: &mut Cpu<W, O>, result: W, overflow: W) {
    note_result(m, result, Overflow::Stored);
    m.regs[OVERFLOW] = overflow | ((overflow ^ result.bit(7)) << 1);
}

/// One bit of the status register.
#[inline(always)]
pub fn flag<W: Word, O: Observer>(m: &Cpu<W, O>, bit: u8) -> W {
    let negative = m.regs[NEGATIVE].bit(7);
    match bit {
        0 => m.regs[CARRY],
        1 => m.regs[ZERO].is_zero(),
        2 => negative,
        3 | 4 => {
            let overflow = match m.control.overflow {
                Overflow::Clear => W::splat(0),
                Overflow::Carries => m.regs[CARRIES].bit(7) ^ m.regs[CARRIES].bit(8),
                Overflow::Stored => return m.regs[OVERFLOW].bit(u32::from(bit) - 3),
            };
            if bit == 3 { overflow } else { overflow ^ negative }
        }
        5 => m.regs[CARRIES].bit(4),
        6 => m.regs[TRANSFER],
        _ => m.regs[INTERRUPTS],
    }
}

#[inline(always)]
pub fn status<W: Word, O: Observer>(m: &Cpu<W, O>) -> W {
    let mut value = W::splat(0);
    for bit in 0..8 {
        value = value | (flag(m, bit) << u32::from(bit));
    }
    value
}

#[inline(always)]
pub fn set_status<W: Word, O: Observer>(m: &mut Cpu<W, O>, value: W) {
    m.regs[CARRY] = value & 1;
    m.regs[ZERO] = !value & 2;
    m.regs[NEGATIVE] = value << 5;
    m.regs[OVERFLOW] = value >> 3;
    m.control.overflow = Overflow::Stored;
    m.regs[CARRIES] = value >> 1;
    m.regs[TRANSFER] = value.bit(6);
    m.regs[INTERRUPTS] = value.bit(7);
}
