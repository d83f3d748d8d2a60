//! An [`Op`] with everything else that can be worked out once for its address.

use crate::decode::{Architecture, decode, is_wide};
use crate::execute::common::Form;
use crate::op::{Address, Fpu, Op, Reg, SP, ZERO, special};
use crate::timing::{Cost, Timing};

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub op: Op,
    pub form: Form,
    pub cost: Cost,
    pub bytes: u8,
    /// How many of its cycles move data. The others come first, and only wait.
    pub beats: u8,
    pub moves_stack: bool,
    /// It changes only registers and flags, in one cycle. So in an IT block it takes that cycle either way, and
    /// lanes need not agree on its condition.
    pub predicable: bool,
    /// Whatever it writes to N, Z and V is overwritten unread.
    pub only_carry: bool,
}

impl Instruction {
    pub fn new(architecture: Architecture, timing: Timing, address: u32, first: u16, second: u16) -> Self {
        let op = match decode(architecture, address, first, second) {
            Op::Multiply { rd, rn, .. } if timing == Timing::M0PlusMac => Op::MultiplyByMode { rd, rn },
            Op::MultiplyLong { signed, accumulate, low, high, rn, rm } if timing == Timing::M3 => {
                Op::MultiplyLongInSteps { signed, accumulate, low, high, rn, rm }
            }
            op => op,
        };
        let bytes = if is_wide(first) { 4 } else { 2 };
        let moves_stack = (computed_registers(op) | transferred_registers(op)) & set(&[SP]) != 0;
        Self {
            op,
            form: if moves_stack { Form::Other } else { Form::of(op, bytes) },
            cost: timing.cost(op, is_wide(first) && !address.is_multiple_of(4)),
            bytes,
            beats: beats(op),
            moves_stack,
            only_carry: false,
            predicable: match op {
                Op::Divide { .. } | Op::MultiplyLongInSteps { .. } => false,
                Op::MultiplyAdd { .. } => timing != Timing::M3,
                Op::Data { .. } | Op::Nop => true,
                Op::Fpu(
                    Fpu::ToCore { .. } | Fpu::FromCore { .. } | Fpu::Copy { .. } | Fpu::Constant { .. },
                ) => true,
                _ => computed_registers(op) != 0,
            },
        }
    }
}

fn beats(op: Op) -> u8 {
    match op {
        Op::LoadMultiple { list, .. } | Op::StoreMultiple { list, .. } => list.count_ones() as u8,
        Op::LoadPair { .. } | Op::StorePair { .. } => 2,
        Op::Fpu(Fpu::PairToCore { .. } | Fpu::PairFromCore { .. }) => 2,
        Op::Fpu(Fpu::Transfer { words, .. } | Fpu::TransferBlock { words, .. }) => words,
        _ => 1,
    }
}

/// A bit for each register.
pub fn set(registers: &[Reg]) -> u16 {
    registers.iter().fold(0, |set, register| set | 1 << register) & !(1 << ZERO)
}

fn address_of(op: Op) -> Option<Address> {
    match op {
        Op::Load { address, .. }
        | Op::Store { address, .. }
        | Op::LoadPair { address, .. }
        | Op::StorePair { address, .. }
        | Op::LoadExclusive { address, .. }
        | Op::StoreExclusive { address, .. }
        | Op::LoadAcquire { address, .. }
        | Op::StoreRelease { address, .. }
        | Op::LoadPc { address } => Some(address),
        Op::LoadMultiple { block, .. }
        | Op::StoreMultiple { block, .. }
        | Op::Fpu(Fpu::TransferBlock { block, .. }) => Some(block.address(beats(op).into())),
        Op::TableBranch { rn, rm, .. } => Some(Address::Register { rn, rm, shift: 0 }),
        Op::Fpu(Fpu::Transfer { rn, offset, .. }) => Some(Address::Offset { rn, offset }),
        _ => None,
    }
}

/// The registers from which an instruction computes an address.
pub fn address_registers(op: Op) -> u16 {
    match address_of(op) {
        Some(Address::Register { rn, rm, .. }) => set(&[rn, rm]),
        Some(
            Address::Offset { rn, .. } | Address::PreIndexed { rn, .. } | Address::PostIndexed { rn, .. },
        ) => set(&[rn]),
        None => 0,
    }
}

/// The registers that an instruction writes with a result of the ALU or the multiplier.
pub fn computed_registers(op: Op) -> u16 {
    match op {
        Op::Dsp { dsp, rd, ra, .. } if dsp.is_long() => set(&[rd, ra]),
        Op::Data { rd, .. }
        | Op::ShiftByRegister { rd, .. }
        | Op::MoveTop { rd, .. }
        | Op::ExtractBits { rd, .. }
        | Op::InsertBits { rd, .. }
        | Op::Extend { rd, .. }
        | Op::Unary { rd, .. }
        | Op::Multiply { rd, .. }
        | Op::MultiplyAdd { rd, .. }
        | Op::Divide { rd, .. }
        | Op::Dsp { rd, .. } => set(&[rd]),
        Op::MultiplyLong { low, high, .. }
        | Op::MultiplyLongInSteps { low, high, .. }
        | Op::Umaal { low, high, .. } => set(&[low, high]),
        _ => 0,
    }
}

/// The registers that an instruction writes in any other way, calls aside.
fn transferred_registers(op: Op) -> u16 {
    let written = match op {
        Op::Load { rt, .. } | Op::LoadExclusive { rt, .. } | Op::LoadAcquire { rt, .. } => set(&[rt]),
        Op::Fpu(Fpu::ToCore { rt, .. } | Fpu::ReadStatus { rt }) => set(&[rt]),
        Op::LoadPair { rt, rt2, .. } | Op::Fpu(Fpu::PairToCore { rt, rt2, .. }) => set(&[rt, rt2]),
        Op::StoreExclusive { rd, .. } | Op::ReadSpecial { rd, .. } => set(&[rd]),
        Op::LoadMultiple { list, .. } => list,
        Op::WriteSpecial { special, .. } if special != special::MSPLIM => set(&[SP]),
        _ => 0,
    };
    written | set(address_of(op).and_then(Address::written_back).as_slice())
}
