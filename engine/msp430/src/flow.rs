//! Where an instruction can send execution. Any instruction that writes the PC is a jump.

use machine::Flow;

use crate::instruction::{Binary, Condition, Operand, Operation, PC, SP};

pub fn of(operation: Operation) -> Flow {
    match operation {
        Operation::Jump { condition: Condition::Always, target } => Flow::Jump(target),
        Operation::Jump { target, .. } => Flow::Branch(target),
        Operation::Call(Operand::Immediate(target)) => Flow::Call(target),
        Operation::Call(_) => Flow::ComputedCall,
        Operation::Binary { kind, source, destination: Operand::Register(PC) } if kind.writes() => {
            match (kind, source) {
                (Binary::Mov, Operand::Immediate(target)) => Flow::Jump(target),
                (Binary::Mov, Operand::Indirect { base: SP, increment: true }) => Flow::Return,
                _ => Flow::ComputedJump,
            }
        }
        Operation::Unary { operand: Operand::Register(PC), .. } | Operation::PopMany { lowest: PC, .. } => {
            Flow::ComputedJump
        }
        Operation::Reti => Flow::Return,
        _ => Flow::Next,
    }
}
