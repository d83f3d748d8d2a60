//! Where an instruction can send execution.

use machine::{Flow, Machine, Word};

use crate::cortex::Cortex;
use crate::execute::flags;
use crate::op::{LR, Op, PC, SP};

/// The changes to N, Z, C and V that can reverse a condition, the smallest first.
const FLIPS: [u32; 6] = [0b0100, 0b0010, 0b1000, 0b0001, 0b0110, 0b1100];

pub fn flow(op: Op) -> Flow {
    match op {
        Op::BranchIf { target, .. } | Op::BranchIfZero { target, .. } => Flow::Branch(target),
        Op::IfThen { state } => Flow::Guard(4 - (state | 0b1000).trailing_zeros()),
        Op::Branch { target } => Flow::Jump(target),
        Op::Call { target } => Flow::Call(target),
        Op::BranchExchange { link: true, .. } => Flow::ComputedCall,
        Op::BranchExchange { rm: LR, .. } | Op::BranchComputed { rm: LR, offset: 0 } => Flow::Return,
        Op::LoadMultiple { list, .. } if list >> PC == 1 => Flow::Return,
        Op::LoadPc { address } if address.base() == SP => Flow::Return,
        Op::BranchExchange { .. }
        | Op::BranchComputed { .. }
        | Op::LoadPc { .. }
        | Op::TableBranch { .. } => Flow::ComputedJump,
        Op::Refused(_) => Flow::Stop,
        _ => Flow::Next,
    }
}

/// The condition of an IT instruction. The flags are what changes to make it `wanted`, so that later
/// instructions which test the same comparison agree with it.
pub fn guard<W: Word>(m: &mut Machine<Cortex, W>, op: Op, wanted: Option<bool>) -> W {
    let Op::IfThen { state } = op else { unreachable!("only IT is a guard") };
    let (before, source) = (flags::apsr(m), m.control.flags_from);
    for flip in FLIPS {
        if wanted.is_some_and(|wanted| flags::holds(m, state >> 4).first() != u32::from(wanted)) {
            flags::set_conditions(m, before ^ (flip << 28));
        }
    }
    m.control.flags_from = source;
    flags::holds(m, state >> 4)
}
