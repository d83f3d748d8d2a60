//! Finds the flag writes that nothing reads. Nearly every 16-bit instruction makes some.

use crate::instruction::Instruction;
use crate::op::{Alu, Op, PC, SetFlags};

/// N and Z, which are always written together.
const RESULT: u8 = 1;
const OVERFLOW: u8 = 2;
const ALL: u8 = RESULT | OVERFLOW;

/// The flags that an instruction outside an IT block overwrites, if it reads none but the carry and goes on to the
/// next instruction.
fn overwritten(op: Op) -> Option<u8> {
    let if_set = |flags, written| Some(if flags == SetFlags::Never { 0 } else { written });
    match op {
        Op::Data { alu: Alu::Add | Alu::Adc | Alu::Sub | Alu::Sbc | Alu::Rsb, flags, .. } => {
            if_set(flags, ALL)
        }
        Op::Data { flags, .. } | Op::Multiply { flags, .. } => if_set(flags, RESULT),
        Op::LoadMultiple { list, .. } if list >> PC == 1 => None,
        Op::Extend { .. }
        | Op::Umaal { .. }
        | Op::MultiplyLong { .. }
        | Op::Load { .. }
        | Op::Store { .. }
        | Op::LoadPair { .. }
        | Op::StorePair { .. }
        | Op::LoadMultiple { .. }
        | Op::StoreMultiple { .. } => Some(0),
        _ => None,
    }
}

/// `code` has an instruction for every two bytes.
pub fn mark_unread_flags(code: &mut [Instruction]) {
    // For each place, the flags that the code from there on may read.
    let mut needed = vec![ALL; code.len() + 2];
    for (place, instruction) in code.iter_mut().enumerate().rev() {
        if let Some(written) = overwritten(instruction.op) {
            let later = needed[place + usize::from(instruction.bytes / 2)];
            instruction.only_carry = written & later == 0;
            needed[place] = later & !written;
        }
    }
}
