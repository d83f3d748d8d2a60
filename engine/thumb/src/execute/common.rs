//! A short cut for the few forms of instruction that make up nearly all of a field operation.
//!
//! Each form is an [`Op`] with all but its operands fixed, and runs the same code as any other `Op`. The compiler
//! then drops every choice from that code, which leaves one jump for each instruction.

use machine::{Class, Observer, Step, Word};

use super::{Gate, arithmetic, memory};
use crate::cortex::Cpu;
use crate::instruction::Instruction;
use crate::op::Address::Offset;
use crate::op::Alu::{Adc, Add, And, Eor, Orr, Sbc, Sub};
use crate::op::Op::{Data, Extend, Load, Multiply, Store, Umaal};
use crate::op::Operand::{Constant, Register, Shifted};
use crate::op::SetFlags::{Always, Never, OutsideIt};
use crate::op::Shift::{Lsl, Lsr};
use crate::op::{Op, Reg, SetFlags, Width, ZERO};

/// Each row has a name, the operands, the size in bytes, the function that executes it, and the `Op`. That is read
/// both as a pattern, when decoding, and as an expression.
macro_rules! forms {
    ($($name:ident($($field:ident: $type:ty),*) $bytes:literal $unit:ident $variant:ident $op:tt;)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Form {
            $($name { $($field: $type),* },)*
            Other,
        }

        impl Form {
            pub fn of(op: Op, bytes: u8) -> Self {
                match (op, bytes) {
                    $(($variant $op, $bytes) => Self::$name { $($field),* },)*
                    _ => Self::Other,
                }
            }
        }

        /// Executes an instruction outside an IT block, or says that it has no form.
        #[inline(always)]
        pub fn execute<W: Word, O: Observer>(m: &mut Cpu<W, O>, instruction: &Instruction) -> Option<Step> {
            // Only a run that is alone can be inspected or glitched between two instructions.
            let gate = Gate { in_block: false, only_carry: W::LANES > 1 && instruction.only_carry };
            match instruction.form {
                $(Form::$name { $($field),* } => {
                    start(m, instruction, $bytes, $variant $op);
                    Some($unit(m, gate, $variant $op))
                })*
                Form::Other => None,
            }
        }
    };
}

forms! {
    Adds(rd: Reg, rn: Reg, rm: Reg) 2 alu Data { alu: Add, flags: OutsideIt, rd, rn, operand: Register(rm) };
    Adcs(rd: Reg, rn: Reg, rm: Reg) 2 alu Data { alu: Adc, flags: OutsideIt, rd, rn, operand: Register(rm) };
    Subs(rd: Reg, rn: Reg, rm: Reg) 2 alu Data { alu: Sub, flags: OutsideIt, rd, rn, operand: Register(rm) };
    Sbcs(rd: Reg, rn: Reg, rm: Reg) 2 alu Data { alu: Sbc, flags: OutsideIt, rd, rn, operand: Register(rm) };
    Ands(rd: Reg, rn: Reg, rm: Reg) 2 alu Data { alu: And, flags: OutsideIt, rd, rn, operand: Register(rm) };
    Eors(rd: Reg, rn: Reg, rm: Reg) 2 alu Data { alu: Eor, flags: OutsideIt, rd, rn, operand: Register(rm) };
    Orrs(rd: Reg, rn: Reg, rm: Reg) 2 alu Data { alu: Orr, flags: OutsideIt, rd, rn, operand: Register(rm) };
    Mov(rd: Reg, rm: Reg) 2 alu Data { alu: Orr, flags: Never, rd, rn: ZERO, operand: Register(rm) };
    MovsConstant(rd: Reg, value: u32) 2 alu
        Data { alu: Orr, flags: OutsideIt, rd, rn: ZERO, operand: Constant { value, rotated: false } };
    AddConstant(rd: Reg, rn: Reg, value: u32) 2 alu
        Data { alu: Add, flags: Never, rd, rn, operand: Constant { value, rotated: false } };
    Lsls(rd: Reg, rm: Reg, amount: u8) 2 alu
        Data { alu: Orr, flags: OutsideIt, rd, rn: ZERO, operand: Shifted { rm, shift: Lsl, amount } };
    Lsrs(rd: Reg, rm: Reg, amount: u8) 2 alu
        Data { alu: Orr, flags: OutsideIt, rd, rn: ZERO, operand: Shifted { rm, shift: Lsr, amount } };
    Uxth(rd: Reg, rm: Reg) 2 extender Extend { width: Width::Half, signed: false, rd, rn: ZERO, rm, rotation: 0 };
    Muls(rd: Reg, rn: Reg, rm: Reg) 2 multiplier Multiply { flags: OutsideIt, rd, rn, rm };
    Ldr(rt: Reg, rn: Reg, offset: u32) 2 bus
        Load { width: Width::Word, signed: false, rt, address: Offset { rn, offset } };
    Ldrh(rt: Reg, rn: Reg, offset: u32) 2 bus
        Load { width: Width::Half, signed: false, rt, address: Offset { rn, offset } };
    Str(rt: Reg, rn: Reg, offset: u32) 2 bus Store { width: Width::Word, rt, address: Offset { rn, offset } };

    WideAdcs(rd: Reg, rn: Reg, rm: Reg) 4 alu Data { alu: Adc, flags: Always, rd, rn, operand: Register(rm) };
    WideSbcs(rd: Reg, rn: Reg, rm: Reg) 4 alu Data { alu: Sbc, flags: Always, rd, rn, operand: Register(rm) };
    WideAdcsConstant(rd: Reg, rn: Reg, value: u32) 4 alu
        Data { alu: Adc, flags: Always, rd, rn, operand: Constant { value, rotated: false } };
    WideSbcsConstant(rd: Reg, rn: Reg, value: u32) 4 alu
        Data { alu: Sbc, flags: Always, rd, rn, operand: Constant { value, rotated: false } };
    WideAnd(rd: Reg, rn: Reg, rm: Reg) 4 alu Data { alu: And, flags: Never, rd, rn, operand: Register(rm) };
    WideEor(rd: Reg, rn: Reg, rm: Reg) 4 alu Data { alu: Eor, flags: Never, rd, rn, operand: Register(rm) };
    WideUmaal(low: Reg, high: Reg, rn: Reg, rm: Reg) 4 multiplier Umaal { low, high, rn, rm };
    WideLdr(rt: Reg, rn: Reg, offset: u32) 4 bus
        Load { width: Width::Word, signed: false, rt, address: Offset { rn, offset } };
    WideStr(rt: Reg, rn: Reg, offset: u32) 4 bus Store { width: Width::Word, rt, address: Offset { rn, offset } };
}

#[inline(always)]
fn start<W: Word, O: Observer>(m: &mut Cpu<W, O>, instruction: &Instruction, bytes: u32, op: Op) {
    m.pc = m.pc.wrapping_add(bytes);
    let cycles = m.control.pipeline.issue(instruction.cost, matches!(op, Store { .. }));
    // A 16-bit instruction without an address never waits.
    if matches!(op, Load { .. } | Store { .. }) || bytes == 4 {
        m.idle(Class::Stall, cycles - 1);
    }
}

/// An encoding that sets flags only outside an IT block writes r0 to r7. Saying so saves the test for `ZERO`.
#[inline(always)]
fn destination(flags: SetFlags, rd: Reg) -> Reg {
    if flags == OutsideIt { rd % 8 } else { rd }
}

#[inline(always)]
fn alu<W: Word, O: Observer>(m: &mut Cpu<W, O>, gate: Gate, op: Op) -> Step {
    if let Data { alu, flags, rd, rn, operand } = op {
        arithmetic::data(m, gate, alu, flags, destination(flags, rd), rn, operand);
    }
    Ok(())
}

#[inline(always)]
fn extender<W: Word, O: Observer>(m: &mut Cpu<W, O>, gate: Gate, op: Op) -> Step {
    if let Extend { width, signed, rd, rn, rm, rotation } = op {
        arithmetic::extend(m, gate, width, signed, [rd, rn, rm], rotation);
    }
    Ok(())
}

#[inline(always)]
fn multiplier<W: Word, O: Observer>(m: &mut Cpu<W, O>, gate: Gate, op: Op) -> Step {
    match op {
        Multiply { flags, rd, rn, rm } => {
            arithmetic::multiply(m, gate, flags, destination(flags, rd), rn, rm)
        }
        Umaal { low, high, rn, rm } => arithmetic::umaal(m, gate, low, high, rn, rm),
        _ => {}
    }
    Ok(())
}

#[inline(always)]
fn bus<W: Word, O: Observer>(m: &mut Cpu<W, O>, _: Gate, op: Op) -> Step {
    match op {
        Load { width, signed, rt, address } => memory::load(m, width, signed, rt, address),
        Store { width, rt, address } => memory::store(m, width, rt, address),
        _ => Ok(()),
    }
}
