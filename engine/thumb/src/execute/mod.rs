//! Executes one instruction in every lane.

mod arithmetic;
mod branch;
pub mod common;
pub mod flags;
mod fpu;
mod memory;
mod system;

use lanes::PORTABLE_LANES;
use machine::{Class, Dependence, Observer, Step, Word};

use crate::cortex::{Cpu, slot};
use crate::instruction::Instruction;
use crate::op::{LR, Op, PC, SP, SetFlags};

/// Writes an instruction's results. In an IT block, lanes whose condition fails still drive the buses, but keep
/// their registers and flags.
#[derive(Clone, Copy)]
struct Gate {
    in_block: bool,
    /// Whether the other flags may be left as they are, since nothing will read them.
    only_carry: bool,
}

impl Gate {
    #[inline(always)]
    fn pass<W: Word, O: Observer>(self, m: &Cpu<W, O>, slot: u8, value: W) -> W {
        if self.in_block { m.reg(slot::GATE).select(value, m.reg(slot)) } else { value }
    }

    #[inline(always)]
    fn set<W: Word, O: Observer>(self, m: &mut Cpu<W, O>, register: u8, value: W) {
        m.set(register, self.pass(m, register, value));
    }

    #[inline(always)]
    fn set_flag<W: Word, O: Observer>(self, m: &mut Cpu<W, O>, slot: u8, value: W) {
        m.regs[usize::from(slot)] = self.pass(m, slot, value);
    }

    #[inline(always)]
    fn sets(self, flags: SetFlags) -> bool {
        flags == SetFlags::Always || (flags == SetFlags::OutsideIt && !self.in_block)
    }
}

/// Tells the compiler to lay the other side of a branch out first.
#[cold]
fn unlikely() {}

/// The manual's ITAdvance.
pub fn next_in_block(state: u8) -> u8 {
    if state & 0b111 == 0 { 0 } else { state & 0b1110_0000 | (state << 1) & 0b1_1111 }
}

/// Executes any instruction, in an IT block or outside one.
#[inline(always)]
fn out_of_line<W: Word, O: Observer>(m: &mut Cpu<W, O>, instruction: &Instruction) -> Step {
    W::outlined(
        #[inline(always)]
        || {
            let in_block = m.control.if_then != 0;
            if !in_block || enter_conditional(m, instruction)? {
                return any(m, Gate { in_block, only_carry: false }, instruction);
            }
            m.pc = m.pc.wrapping_add(instruction.bytes.into());
            let cycles = m.control.pipeline.issue(instruction.cost.skipped(), false);
            m.idle(Class::Stall, cycles);
            Ok(())
        },
    )
}

/// Moves on in an IT block, and says whether to go on with this instruction.
#[inline(always)]
fn enter_conditional<W: Word, O: Observer>(m: &mut Cpu<W, O>, instruction: &Instruction) -> Step<bool> {
    let state = m.control.if_then;
    m.control.if_then = next_in_block(state);
    let holds = flags::holds(m, state >> 4);
    m.regs[usize::from(slot::GATE)] = holds;
    if instruction.predicable {
        return Ok(true);
    }
    let dependence = match instruction.op {
        Op::Branch { .. } | Op::Call { .. } | Op::BranchExchange { .. } => Dependence::Branch,
        Op::LoadMultiple { list, .. } if list >> PC == 1 => Dependence::Branch,
        _ => Dependence::Skip,
    };
    // This instruction has the source line of an `if`'s body. The comparison has that of its condition.
    m.depends_at(m.control.flags_from, holds, dependence);
    Ok(m.uniform(holds.with_secret_bits(0), dependence)? == 1)
}

#[inline(always)]
pub fn execute<W: Word, O: Observer>(m: &mut Cpu<W, O>, instruction: &Instruction) -> Step {
    // Each copy of the code lengthens the build, so a log, whose weighing takes most of the time, has fewer.
    if const { O::SEES_ALL && W::LANES <= PORTABLE_LANES } {
        return out_of_line(m, instruction);
    }
    if m.control.if_then != 0 {
        unlikely();
    } else if let Some(step) = common::execute(m, instruction) {
        return step;
    } else if const { !O::SEES_ALL } {
        return any(m, Gate { in_block: false, only_carry: false }, instruction);
    }
    out_of_line(m, instruction)
}

#[inline(always)]
fn any<W: Word, O: Observer>(m: &mut Cpu<W, O>, gate: Gate, instruction: &Instruction) -> Step {
    m.pc = m.pc.wrapping_add(instruction.bytes.into());
    let cycles = m.control.pipeline.issue(instruction.cost, true);
    m.idle(Class::Stall, cycles - u32::from(instruction.beats));
    match instruction.op {
        Op::Data { alu, flags, rd, rn, operand } => arithmetic::data(m, gate, alu, flags, rd, rn, operand),
        Op::Multiply { flags, rd, rn, rm } => arithmetic::multiply(m, gate, flags, rd, rn, rm),
        Op::Umaal { low, high, rn, rm } => arithmetic::umaal(m, gate, low, high, rn, rm),
        Op::MultiplyLong { signed, accumulate, low, high, rn, rm } => {
            arithmetic::multiply_long(m, gate, signed, accumulate, [low, high], rn, rm);
        }
        Op::Extend { width, signed, rd, rn, rm, rotation } => {
            arithmetic::extend(m, gate, width, signed, [rd, rn, rm], rotation);
        }
        Op::Load { width, signed, rt, address } => memory::load(m, width, signed, rt, address)?,
        Op::Store { width, rt, address } => memory::store(m, width, rt, address)?,
        Op::LoadPair { rt, rt2, address } => {
            let start = memory::resolve(m, address);
            memory::words::<true, _, _>(m, [rt, rt2].into_iter(), start)?;
        }
        Op::StorePair { rt, rt2, address } => {
            let start = memory::resolve(m, address);
            memory::words::<false, _, _>(m, [rt, rt2].into_iter(), start)?;
        }
        Op::LoadMultiple { list, block } => {
            let start = memory::resolve_block(m, block.address(instruction.beats.into()));
            memory::words::<true, _, _>(m, memory::List(list), start)?;
            if list >> 15 == 1 {
                branch::exchange(m, m.reg(slot::TARGET))?;
            }
        }
        Op::StoreMultiple { list, block } => {
            let start = memory::resolve_block(m, block.address(instruction.beats.into()));
            memory::words::<false, _, _>(m, memory::List(list), start)?;
        }
        Op::Branch { target } => branch::direct(m, target),
        Op::BranchIf { condition, target } => branch::conditional(m, flags::holds(m, condition), target)?,
        Op::Call { target } => {
            m.set(LR, W::splat(m.pc | 1));
            branch::direct(m, target);
        }
        _ => W::outlined(
            #[inline(always)]
            || less_common(m, gate, &instruction.op),
        )?,
    }
    if instruction.moves_stack { settle_stack(m) } else { Ok(()) }
}

/// Kept out of line, so that the loop over the common instructions stays small.
#[inline(always)]
fn less_common<W: Word, O: Observer>(m: &mut Cpu<W, O>, gate: Gate, &op: &Op) -> Step {
    match op {
        Op::BranchIfZero { rn, zero, target } => {
            branch::conditional(m, m.reg(rn).is_zero() ^ u32::from(!zero), target)
        }
        Op::BranchExchange { rm, link } => {
            let target = m.reg(rm);
            if link {
                m.set(LR, W::splat(m.pc | 1));
            }
            m.tick(Class::Branch);
            branch::exchange(m, target)
        }
        Op::BranchComputed { rm, offset } => {
            m.tick(Class::Branch);
            branch::exchange(m, (m.reg(rm) + offset) | 1)
        }
        Op::LoadPc { .. }
        | Op::TableBranch { .. }
        | Op::LoadExclusive { .. }
        | Op::StoreExclusive { .. }
        | Op::LoadAcquire { .. }
        | Op::StoreRelease { .. } => memory::rare(m, op),
        Op::MultiplyByMode { rd, rn } => {
            arithmetic::multiply_by_mode(m, gate, rd, rn);
            Ok(())
        }
        Op::Fpu(op) => fpu::execute(m, gate, op),
        Op::IfThen { .. }
        | Op::Nop
        | Op::Barrier
        | Op::ClearExclusive
        | Op::MaskInterrupts { .. }
        | Op::ReadSpecial { .. }
        | Op::WriteSpecial { .. }
        | Op::Refused(_) => system::execute(m, op),
        _ => arithmetic::less_common(m, gate, op),
    }
}

/// The stack pointer has no bits 0 and 1.
#[inline(always)]
fn settle_stack<W: Word, O: Observer>(m: &mut Cpu<W, O>) -> Step {
    let aligned = m.reg(SP) & !3;
    m.regs[usize::from(SP)] = aligned;
    let lowest = m.uniform(aligned, Dependence::Address)?;
    if lowest < m.control.main_stack_limit {
        return Err(system::stack_overflow(m, lowest));
    }
    m.check_stack(lowest)
}
