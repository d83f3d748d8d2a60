//! Turns halfwords into [`Op`]s, following chapter A5 of the ARMv7-M Architecture Reference Manual.
//! What ARMv8-M adds is decoded too, and [`Architecture`] then refuses what a core lacks.
//!
//! An encoding that the manual calls unpredictable because it names the PC, or one register twice, is refused.

mod architecture;
mod data;
mod fpu;
mod memory;
mod multiply;
mod narrow;
mod system;

pub use self::architecture::Architecture;
use crate::op::{Op, Operand, PC, Reg, Shift, UNDEFINED};

/// Whether the instruction that starts with this halfword has a second one.
pub fn is_wide(first: u16) -> bool {
    first >> 11 >= 0b11101
}

/// The instruction at `address`. `second` is ignored unless [`is_wide`].
pub fn decode(architecture: Architecture, address: u32, first: u16, second: u16) -> Op {
    let pc = address.wrapping_add(4);
    let word = Bits(if is_wide(first) { u32::from(first) << 16 | u32::from(second) } else { first.into() });
    let op = if is_wide(first) { wide(word, pc) } else { narrow::decode(word, pc) };
    architecture.refusal(op, word).map_or(op, Op::Refused)
}

fn wide(word: Bits, pc: u32) -> Op {
    match word.field(25, 4) {
        0b0100 if word.bit(22) => memory::pair_or_exclusive(word, pc),
        0b0100 => memory::multiple(word),
        0b0101 => data::shifted_register(word),
        0b0110 | 0b0111 => fpu::decode(word, pc),
        0b1000..=0b1011 if word.bit(15) => system::branch_or_control(word, pc),
        0b1000 | 0b1010 => data::modified_immediate(word),
        0b1001 | 0b1011 => data::plain_immediate(word, pc),
        0b1100 => memory::single(word, pc),
        0b1101 if !word.bit(24) => data::register(word),
        0b1101 if !word.bit(23) => multiply::short(word),
        0b1101 => multiply::long(word),
        _ => UNDEFINED,
    }
}

/// An encoding. A wide one has its first halfword on top.
#[derive(Clone, Copy)]
struct Bits(u32);

impl Bits {
    fn field(self, lsb: u32, bits: u32) -> u32 {
        self.0 >> lsb & ((1 << bits) - 1)
    }

    fn small(self, lsb: u32, bits: u32) -> u8 {
        self.field(lsb, bits) as u8
    }

    fn bit(self, at: u32) -> bool {
        self.field(at, 1) == 1
    }

    fn reg(self, lsb: u32) -> Reg {
        self.small(lsb, 4)
    }

    fn low_reg(self, lsb: u32) -> Reg {
        self.small(lsb, 3)
    }
}

fn sign_extend(value: u32, bits: u32) -> u32 {
    ((value << (32 - bits)) as i32 >> (32 - bits)) as u32
}

fn signed_offset(add: bool, magnitude: u32) -> u32 {
    if add { magnitude } else { magnitude.wrapping_neg() }
}

/// `op`, unless one of `registers` is the PC.
fn without_pc(registers: &[Reg], op: Op) -> Op {
    if registers.contains(&PC) { UNDEFINED } else { op }
}

const SHIFTS: [Shift; 4] = [Shift::Lsl, Shift::Lsr, Shift::Asr, Shift::Ror];

fn shifted(rm: Reg, kind: u32, amount: u8) -> Operand {
    match (SHIFTS[kind as usize], amount) {
        (Shift::Lsl, 0) => Operand::Register(rm),
        (Shift::Ror, 0) => Operand::Shifted { rm, shift: Shift::Rrx, amount: 1 },
        (shift, 0) => Operand::Shifted { rm, shift, amount: 32 },
        (shift, amount) => Operand::Shifted { rm, shift, amount },
    }
}
