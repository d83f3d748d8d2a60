//! The dispatch. What fills multiplication routines is inlined here, and the rest is a call away.

use machine::{Class, Observer, Step, Word};

use crate::alu::{self, add, cancelling, logic, subtract, subtract_with_carry};
use crate::flags::{CARRY, set_status, status};
use crate::op::Kind::*;
use crate::op::Op;
use crate::{Cpu, flow, transfer};

#[inline(always)]
pub fn execute<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) -> Step {
    m.pc += 2;
    let (a, b) = (m.reg(op.d), m.reg(op.r));
    let result = match op.kind {
        Add => add(m, op, a, b, W::splat(0)),
        Adc => add(m, op, a, b, m.regs[CARRY]),
        Sub => subtract(m, cancelling(op, a, b)),
        Sbc => subtract_with_carry(m, cancelling(op, a, b)),
        And => logic(m, a & b),
        Or => logic(m, a | b),
        Eor => {
            let (a, b) = cancelling(op, a, b);
            logic(m, a ^ b)
        }
        Mul => {
            alu::deliver_product(m, op, a * b, false);
            return Ok(());
        }
        Mov | Movw => {
            copy(m, op);
            return Ok(());
        }
        Load => return transfer::load(m, op, Load),
        LoadIncrement => return transfer::load(m, op, LoadIncrement),
        Store => return transfer::store(m, op, Store),
        StoreIncrement => return transfer::store(m, op, StoreIncrement),
        _ => {
            return W::outlined(
                #[inline(always)]
                || execute_rare(m, op),
            );
        }
    };
    m.compute([a, b], result);
    m.set(op.d, result);
    m.tick(Class::Alu);
    Ok(())
}

#[inline(always)]
fn execute_rare<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) -> Step {
    match op.kind {
        LoadDecrement | Lds | In | Pop => transfer::load(m, op, op.kind)?,
        StoreDecrement | Sts | Out | Push => transfer::store(m, op, op.kind)?,
        Ldi => copy(m, op),
        Cp | Cpc | Cpi | Subi | Sbci | Andi | Ori => compare_or_immediate(m, op),
        Com | Neg | Swap | Inc | Dec | Asr | Lsr | Ror | Bld | Bst => alu::unary(m, op),
        Adiw | Sbiw => alu::add_to_pair(m, op),
        MulByMode => alu::multiply_by_mode(m, op),
        Muls | Mulsu | Fmul | Fmuls | Fmulsu => alu::multiply_signed_or_fractional(m, op),
        Branch => flow::branch(m, op)?,
        Cpse | Sbrc | Sbrs | Sbic | Sbis => flow::skip_if(m, op)?,
        Rjmp | Jmp | Ijmp | Rcall | Call | Icall => flow::jump_or_call(m, op)?,
        Ret => flow::return_to_caller(m, op)?,
        Lpm | Elpm => transfer::load_from_flash(m, op)?,
        Sbi | Cbi => transfer::change_io_bit(m, op)?,
        SetFlag => {
            set_status(m, (status(m) & !(1 << op.r)) | u32::from(op.d << op.r));
            m.idle(Class::Alu, 1);
        }
        Nop => m.idle(Class::Stall, 1),
        Lacking => {
            let why = "is one that only an AVR with more flash has";
            return Err(m.fail(machine::Kind::Opcode, format_args!("the opcode {:#06x} {why}", op.k)));
        }
        Undefined => {
            let why = "moves the pointer that holds its data, with an undefined result";
            return Err(m.fail(machine::Kind::Opcode, format_args!("the opcode {:#06x} {why}", op.k)));
        }
        _ => return Err(m.fail(machine::Kind::Opcode, format_args!("the unknown opcode {:#06x}", op.k))),
    }
    Ok(())
}

#[inline(always)]
fn copy<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) {
    let value = if op.kind == Ldi { W::splat(op.k) } else { m.reg(op.r) };
    m.operand(1, value);
    m.result(value);
    m.set(op.d, value);
    if op.kind == Movw {
        let high = m.reg(op.r + 1);
        m.operand(0, high);
        m.result_high(high);
        m.set(op.d + 1, high);
    }
    m.tick(Class::Alu);
}

#[inline(always)]
fn compare_or_immediate<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) {
    let a = m.reg(op.d);
    let b = if matches!(op.kind, Cp | Cpc) { m.reg(op.r) } else { W::splat(op.k) };
    let result = match op.kind {
        Cp => subtract(m, cancelling(op, a, b)),
        Cpc => subtract_with_carry(m, cancelling(op, a, b)),
        Cpi | Subi => subtract(m, (a, b)),
        Sbci => subtract_with_carry(m, (a, b)),
        Andi => logic(m, a & b),
        _ => logic(m, a | b),
    };
    m.compute([a, b], result);
    if !matches!(op.kind, Cp | Cpc | Cpi) {
        m.set(op.d, result);
    }
    m.tick(Class::Alu);
}
