//! The layout of `Machine::regs`, and the registers that do more than hold a value.

use machine::{Dependence, Kind, Observer, Step, Word};

use crate::Cpu;
use crate::instruction::{CONSTANTS, PC, SP, SR};

// After r0-r15 come the flags, each in the form that is cheapest to produce.
/// 0 or 1.
pub const CARRY: usize = 16;
/// Zero exactly when Z is set.
pub const NONZERO: usize = 17;
/// N is bit 31.
pub const SIGN: usize = 18;
/// V is bit 31.
pub const OVERFLOW: usize = 19;
/// The multiplier's registers start here.
pub const MULTIPLIER: usize = 20;

/// The bits of SR that are not flags, and stay in its own place.
const MODE_BITS: u32 = 0xF8;
const CPU_OFF: u32 = 0x10;

#[inline(always)]
pub fn read<W: Word, O: Observer>(m: &Cpu<W, O>, number: u8) -> W {
    match number {
        PC => W::splat(m.pc),
        SR => {
            let (zero, negative, overflow) =
                (m.regs[NONZERO].is_zero(), m.regs[SIGN] >> 31, m.regs[OVERFLOW] >> 31);
            m.reg(SR) | m.regs[CARRY] | zero << 1 | negative << 2 | overflow << 8
        }
        _ => m.reg(number),
    }
}

#[inline(always)]
pub fn set_status<W: Word, O: Observer>(m: &mut Cpu<W, O>, value: W) {
    m.regs[usize::from(SR)] = value & MODE_BITS;
    m.regs[CARRY] = value & 1;
    m.regs[NONZERO] = !value & 2;
    m.regs[SIGN] = value << 29;
    m.regs[OVERFLOW] = value << 23;
}

pub fn write<W: Word, O: Observer>(m: &mut Cpu<W, O>, number: u8, value: W) -> Step {
    W::outlined(
        #[inline(always)]
        move || {
            match number {
                PC => m.pc = m.uniform(value & !1, Dependence::Branch)?,
                SP => {
                    let top = m.uniform(value & !1, Dependence::Address)?;
                    m.set(SP, value & !1);
                    m.check_stack(top)?;
                }
                SR if m.uniform(value & CPU_OFF, Dependence::Branch)? != 0 => {
                    let message = format_args!("the CPU was switched off, and no interrupt will wake it");
                    return Err(m.fail(Kind::Peripheral, message));
                }
                SR => set_status(m, value),
                CONSTANTS => {}
                _ => m.set(number, value),
            }
            Ok(())
        },
    )
}
