//! Branches, skips, jumps, calls and returns.

use machine::{Class, Core, Dependence, Flow, Observer, Step, Word};

use crate::alu::cancelling;
use crate::flags::{INTERRUPTS, flag};
use crate::op::{Kind, Op, Z};
use crate::transfer::{grow_stack, pointer, shrink_stack};
use crate::{Avr, Cpu};

/// What can follow the instruction at `address`.
pub fn of(op: &Op, address: u32) -> Flow {
    match op.kind {
        Kind::Branch => Flow::Branch(op.k),
        Kind::Cpse | Kind::Sbrc | Kind::Sbrs | Kind::Sbic | Kind::Sbis => {
            Flow::Branch(address + 2 + 2 * op.k)
        }
        Kind::Rjmp | Kind::Jmp => Flow::Jump(op.k),
        Kind::Rcall | Kind::Call => Flow::Call(op.k),
        Kind::Ijmp => Flow::ComputedJump,
        Kind::Icall => Flow::ComputedCall,
        Kind::Ret => Flow::Return,
        Kind::Unknown | Kind::Lacking | Kind::Undefined => Flow::Stop,
        _ => Flow::Next,
    }
}

#[inline(always)]
pub fn branch<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) -> Step {
    let taken = m.uniform(flag(m, op.r), Dependence::Branch)? == u32::from(op.d);
    if taken {
        m.pc = op.k;
    }
    m.idle(Class::Branch, 1 + u32::from(taken));
    Ok(())
}

#[inline(always)]
pub fn skip_if<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) -> Step {
    m.idle(Class::Stall, u32::from(op.cycles - 1));
    let value =
        if matches!(op.kind, Kind::Sbic | Kind::Sbis) { m.load_at(op.d.into(), 1)? } else { m.reg(op.d) };
    m.operand(0, value);
    let condition = match op.kind {
        Kind::Cpse => {
            m.operand(1, m.reg(op.r));
            let (a, b) = cancelling(op, value, m.reg(op.r));
            (a ^ b).is_zero()
        }
        Kind::Sbrs | Kind::Sbis => value.bit(op.r.into()),
        _ => (!value).bit(op.r.into()),
    };
    let words = op.k * m.uniform(condition, Dependence::Skip)?;
    m.tick(Class::Branch);
    m.idle(Class::Stall, words);
    m.pc += 2 * words;
    Ok(())
}

/// Pushes a code address as the bytes of its word number, the lowest first.
#[inline(always)]
pub fn push_address<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32) -> Step {
    for byte in 0..m.control.family.return_bytes() {
        let place = grow_stack(m)?;
        m.store_at(place, 1, W::splat(address >> (1 + 8 * byte)))?;
        m.tick(Class::Store);
    }
    Ok(())
}

#[inline(always)]
pub fn jump_or_call<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) -> Step {
    let mut target = op.k;
    if matches!(op.kind, Kind::Ijmp | Kind::Icall) {
        let page = u32::from(op.d * m.control.eind) << 16;
        target = 2 * (m.uniform(pointer(m, Z), Dependence::Branch)? | page);
    }
    let mut cycles = u32::from(op.cycles);
    if matches!(op.kind, Kind::Rcall | Kind::Call | Kind::Icall) {
        push_address(m, m.pc + 2 * (op.kind.words() - 1))?;
        cycles -= m.control.family.return_bytes();
    }
    m.idle(Class::Branch, cycles);
    m.pc = target;
    Ok(())
}

#[inline(always)]
pub fn return_to_caller<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) -> Step {
    let mut word_number = W::splat(0);
    let bytes = m.control.family.return_bytes();
    for _ in 0..bytes {
        let place = shrink_stack(m);
        word_number = (word_number << 8) | m.load_at(place, 1)?;
        m.tick(Class::Load);
    }
    m.pc = code_address(m.uniform(word_number, Dependence::Branch)?, bytes);
    if op.d == 1 {
        m.regs[INTERRUPTS] = W::splat(1);
    }
    m.idle(Class::Branch, u32::from(op.cycles) - bytes);
    Ok(())
}

/// Where a return address of so many bytes leads. The highest stands for the host, whose own may not fit.
#[inline(always)]
pub fn code_address(word_number: u32, bytes: u32) -> u32 {
    if bytes == 2 && word_number == 0xFFFF { Avr::HOST } else { 2 * word_number }
}
