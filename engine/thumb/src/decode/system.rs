//! The 32-bit branches, the hints, the barriers and the special registers.

use super::{Bits, sign_extend, without_pc};
use crate::op::special::{BASEPRI, CONTROL, FAULTMASK, LAST_APSR, MSP, PRIMASK, PSPLIM};
use crate::op::{Op, Refusal, UNDEFINED};

pub fn hint(number: u32) -> Op {
    const WFE: u32 = 2;
    const WFI: u32 = 3;
    if matches!(number, WFE | WFI) { Op::Refused(Refusal::Sleep) } else { Op::Nop }
}

pub fn branch_or_control(word: Bits, pc: u32) -> Op {
    let (sign, j1, j2, low) =
        (word.field(26, 1), word.field(13, 1), word.field(11, 1), word.field(0, 11) << 1);
    if word.bit(12) {
        let offset =
            sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 | word.field(16, 10) << 12 | low;
        let target = pc.wrapping_add(sign_extend(offset, 25));
        if word.bit(14) { Op::Call { target } } else { Op::Branch { target } }
    } else if word.bit(14) {
        UNDEFINED
    } else if word.field(23, 3) != 0b111 {
        let offset = sign << 20 | j2 << 19 | j1 << 18 | word.field(16, 6) << 12 | low;
        Op::BranchIf { condition: word.small(22, 4), target: pc.wrapping_add(sign_extend(offset, 21)) }
    } else {
        control(word)
    }
}

fn control(word: Bits) -> Op {
    let (rd, rn, special, mask) = (word.reg(8), word.reg(16), word.small(0, 8), word.small(10, 2));
    let if_modelled = |op| match special {
        0..=LAST_APSR | 5..=7 | MSP..=PSPLIM | PRIMASK | BASEPRI | FAULTMASK | CONTROL => op,
        _ => Op::Refused(Refusal::SystemRegister),
    };
    if word.0 & 0xFFF0_F300 == 0xF380_8000 && mask != 0 {
        without_pc(&[rn], if_modelled(Op::WriteSpecial { rn, special, mask }))
    } else if word.0 & 0xFFFF_F000 == 0xF3EF_8000 {
        without_pc(&[rd], if_modelled(Op::ReadSpecial { rd, special }))
    } else {
        match word.0 {
            0xF3AF_8000..=0xF3AF_80FF => hint(word.field(0, 8)),
            0xF3BF_8F2F => Op::ClearExclusive,
            0xF3BF_8F40..=0xF3BF_8F6F => Op::Barrier,
            _ => UNDEFINED,
        }
    }
}
