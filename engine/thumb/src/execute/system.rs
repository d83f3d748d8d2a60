//! Hints, special registers, and the instructions that end a run.

use machine::{Class, Dependence, Kind, Observer, Step, Stop, Word};

use super::flags;
use crate::cortex::{Cpu, slot};
use crate::decode::is_wide;
use crate::op::{Op, Refusal, SP, ZERO, special};

/// Where a special register other than the APSR is kept, and which of its bits exist.
fn place(number: u8) -> (u8, u32) {
    match number {
        special::MSP => (SP, !3),
        special::PSP => (slot::PSP, !3),
        special::PSPLIM => (slot::PSPLIM, !7),
        special::PRIMASK => (slot::PRIMASK, 1),
        special::BASEPRI => (slot::BASEPRI, 0xF0),
        special::FAULTMASK => (slot::FAULTMASK, 1),
        _ => (ZERO, 0),
    }
}

#[inline(always)]
pub fn execute<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: Op) -> Step {
    match op {
        Op::Refused(refusal) => return Err(refuse(m, refusal)),
        Op::IfThen { state } => m.control.if_then = state,
        Op::ClearExclusive => m.control.exclusive = false,
        Op::MaskInterrupts { disable, which } => {
            for (bit, slot) in [(1, slot::FAULTMASK), (2, slot::PRIMASK)] {
                if which & bit != 0 {
                    m.regs[usize::from(slot)] = W::splat(disable.into());
                }
            }
        }
        Op::ReadSpecial { rd, special: special::MSPLIM } => m.set(rd, W::splat(m.control.main_stack_limit)),
        Op::WriteSpecial { rn, special: special::MSPLIM, .. } => {
            m.control.main_stack_limit = m.uniform(m.reg(rn) & !7, Dependence::Address)?;
        }
        Op::ReadSpecial { rd, special } => {
            m.set(rd, if special <= special::LAST_APSR { flags::apsr(m) } else { m.reg(place(special).0) });
        }
        Op::WriteSpecial { rn, special: ..=special::LAST_APSR, mask } => {
            match m.control.architecture.is_mainline() {
                false => flags::set_conditions(m, m.reg(rn)),
                true => flags::set_apsr(m, m.reg(rn), mask),
            }
        }
        Op::WriteSpecial { rn, special, .. } => {
            const UNPRIVILEGED_OR_PROCESS_STACK: u32 = 0b11;
            let value = m.reg(rn);
            if special == special::CONTROL
                && m.uniform(value & UNPRIVILEGED_OR_PROCESS_STACK, Dependence::Peripheral)? != 0
            {
                return Err(refuse(m, Refusal::SystemRegister));
            }
            let (slot, bits) = place(special);
            m.set(slot, value & bits);
        }
        _ => {}
    }
    m.tick(Class::Stall);
    Ok(())
}

#[cold]
pub fn stack_overflow<W: Word, O: Observer>(m: &mut Cpu<W, O>, lowest: u32) -> Stop {
    let limit = m.control.main_stack_limit;
    m.fail(Kind::Stack, format_args!("the stack reached {lowest:#x}, below the limit {limit:#x} in MSPLIM"))
}

#[cold]
fn refuse<W: Word, O: Observer>(m: &mut Cpu<W, O>, refusal: Refusal) -> Stop {
    let reason = match refusal {
        Refusal::Undefined => "is undefined or unpredictable",
        Refusal::NeedsThumb2 => "is Thumb-2, which the Cortex-M0 and M0+ lack",
        Refusal::NeedsMainline => "is of ARMv8-M's Main Extension, which the Cortex-M23 lacks",
        Refusal::NeedsDsp => "is of the DSP extension, which this core lacks",
        Refusal::NeedsFpu => "needs an FPU, which the Cortex-M3 lacks",
        Refusal::NeedsV8 => "is of ARMv8-M, which this core lacks",
        Refusal::TrustZone(instruction) => {
            &format!("is {}, and TrustZone is not modelled", instruction.name())
        }
        Refusal::FloatingPoint => "is floating-point arithmetic, which is not modelled",
        Refusal::Breakpoint => "is a breakpoint",
        Refusal::SupervisorCall => "is a supervisor call, and exceptions are not modelled",
        Refusal::Sleep => "waits for an interrupt or an event, and none is modelled",
        Refusal::SystemRegister => "uses a processor mode or special register that is not modelled",
    };
    let half = |offset| m.peek(m.instruction_address().wrapping_add(offset), 2).map_or(0xFFFF, W::first);
    let (first, second) = (half(0), half(2));
    let opcode =
        if is_wide(first as u16) { format!("{first:04x} {second:04x}") } else { format!("{first:04x}") };
    let is_optional = refusal == Refusal::NeedsDsp && m.control.architecture.has_fpu();
    m.fail(
        if is_optional { Kind::Missing } else { Kind::Opcode },
        format_args!("the opcode {opcode} {reason}"),
    )
}
