//! The MSP430X encodings: the classic three formats, extension words and address instructions.

use crate::instruction::*;
use crate::timing::{self, Timing};

/// The longest instruction, in words.
pub const MAX_WORDS: usize = 4;

/// Decodes the instruction that starts `words`, at `address`.
pub fn decode(timing: Timing, address: u32, words: [u16; MAX_WORDS]) -> Result<Instruction, Refusal> {
    let mut decoder = Decoder {
        address,
        words,
        used: 0,
        extension: None,
        size: Size::Word,
        encoding: Encoding::Classic,
        repeat: Repeat::Times(1),
        zero_carry: false,
    };
    let operation = decoder.operation().ok_or(Refusal::Unknown(words[0]))?;
    let Decoder { size, encoding, repeat, zero_carry, used, .. } = decoder;
    let cycles = timing.cycles(operation, size, encoding).ok_or(Refusal::TooNew(words[0]))?;
    let read_cycle = timing::read_cycle(operation, size, encoding);
    let plain = timing != Timing::Fram16Mhz
        && size == Size::Word
        && encoding == Encoding::Classic
        && is_plain(operation);
    Ok(Instruction { operation, size, repeat, zero_carry, plain, length: 2 * used as u8, cycles, read_cycle })
}

fn is_plain(operation: Operation) -> bool {
    let Operation::Binary { kind, source, destination } = operation else {
        return matches!(operation, Operation::Jump { .. });
    };
    let nop =
        kind == Binary::Mov && source == Operand::Constant(0) && destination == Operand::Register(CONSTANTS);
    let special = source == Operand::Register(SR) || matches!(destination, Operand::Register(..=CONSTANTS));
    nop || (kind != Binary::Dadd && !special)
}

struct Decoder {
    address: u32,
    words: [u16; MAX_WORDS],
    used: usize,
    extension: Option<u32>,
    size: Size,
    encoding: Encoding,
    repeat: Repeat,
    zero_carry: bool,
}

fn nibble(word: u32, shift: u32) -> u8 {
    (word >> shift & 15) as u8
}

fn sign_extend(word: u32) -> u32 {
    word as u16 as i16 as u32 & ADDRESS_MASK
}

impl Decoder {
    fn here(&self) -> u32 {
        self.address.wrapping_add(2 * self.used as u32) & ADDRESS_MASK
    }

    fn word(&mut self) -> u32 {
        self.used += 1;
        self.words[self.used - 1].into()
    }

    /// The next word, under four more bits.
    fn long(&mut self, high: u8) -> u32 {
        u32::from(high) << 16 | self.word()
    }

    fn operation(&mut self) -> Option<Operation> {
        let mut word = self.word();
        if word >> 11 == 3 {
            (self.extension, self.encoding) = (Some(word), Encoding::Extended);
            word = self.word();
        }
        match word {
            0x4000.. => self.two_operands(word),
            0x1000..0x1280 => self.one_operand(word),
            _ if self.extension.is_some() => None,
            0..0x1000 => self.address_instruction(word),
            0x1280..0x12C0 => Some(Operation::Call(self.source(word, nibble(word, 0), 0))),
            0x1300 => Some(Operation::Reti),
            0x1340..0x13C0 => self.calla(word),
            0x1400..0x1800 => self.many(word),
            0x2000..0x4000 => Some(self.jump(word)),
            _ => None,
        }
    }

    fn set_size(&mut self, word: u32) -> Option<()> {
        let narrow = self.extension.is_none_or(|extension| extension & 0x40 != 0);
        self.size = match (narrow, word & 0x40 != 0) {
            (true, true) => Size::Byte,
            (true, false) => Size::Word,
            (false, true) => Size::Address,
            (false, false) => return None,
        };
        Some(())
    }

    /// Between registers, the extension word holds a repetition instead of address bits.
    fn set_repeat(&mut self) {
        if let Some(extension) = self.extension {
            let low = nibble(extension, 0);
            self.zero_carry = extension & 0x100 != 0;
            self.repeat = if extension & 0x80 != 0 { Repeat::Register(low) } else { Repeat::Times(low + 1) };
        }
    }

    /// The operand that the As bits of `word` select. Its upper four bits are at `shift` in an extension.
    fn source(&mut self, word: u32, register: u8, shift: u32) -> Operand {
        match (register, word >> 4 & 3) {
            (CONSTANTS, mode) => Operand::Constant([0, 1, 2, ADDRESS_MASK][mode as usize]),
            (SR, 2) => Operand::Constant(4),
            (SR, 3) => Operand::Constant(8),
            (PC, 0) => Operand::Constant(self.here()),
            (PC, 2) => Operand::Immediate(self.words[self.used].into()),
            (PC, 3) => Operand::Immediate(self.long(nibble(self.extension.unwrap_or(0), shift))),
            (_, 0) => Operand::Register(register),
            (_, 1) => self.indexed(register, shift),
            (_, mode) => Operand::Indirect { base: register, increment: mode == 3 },
        }
    }

    fn indexed(&mut self, base: u8, shift: u32) -> Operand {
        let (here, classic) = (self.here(), self.extension.is_none());
        let value = self.long(nibble(self.extension.unwrap_or(0), shift));
        let offset = if classic { sign_extend(value) } else { value };
        match base {
            SR | CONSTANTS => Operand::Absolute(value),
            PC if classic && here <= 0xFFFF => Operand::Symbolic((here + offset) & 0xFFFF),
            PC => Operand::Symbolic((here + offset) & ADDRESS_MASK),
            _ => Operand::Indexed { base, offset, classic },
        }
    }

    fn two_operands(&mut self, word: u32) -> Option<Operation> {
        use Binary::*;
        let kinds = [Mov, Add, Addc, Subc, Sub, Cmp, Dadd, Bit, Bic, Bis, Xor, And];
        self.set_size(word)?;
        let source = self.source(word, nibble(word, 8), 7);
        let register = nibble(word, 0);
        let destination =
            if word & 0x80 != 0 { self.indexed(register, 0) } else { Operand::Register(register) };
        if matches!(source, Operand::Register(_) | Operand::Constant(_)) && !destination.in_memory() {
            self.set_repeat();
        }
        Some(Operation::Binary { kind: kinds[usize::from(nibble(word, 12)) - 4], source, destination })
    }

    fn one_operand(&mut self, word: u32) -> Option<Operation> {
        let kind = [Unary::Rrc, Unary::Swpb, Unary::Rra, Unary::Sxt].get(word as usize >> 7 & 7).copied();
        if matches!(kind, Some(Unary::Swpb | Unary::Sxt)) {
            // These have no byte form, and mark 20 bits by the combination that is otherwise reserved.
            if word & 0x40 != 0 {
                return None;
            }
            self.size = if self.set_size(word).is_some() { Size::Word } else { Size::Address };
        } else {
            self.set_size(word)?;
        }
        let operand = self.source(word, nibble(word, 0), 0);
        match (kind, operand) {
            (None, _) => {
                let repeated = word & 0x30 == 0 && self.extension.is_some_and(|bits| bits & 0x8F != 0);
                (!repeated).then_some(Operation::Push(operand))
            }
            (_, Operand::Constant(_) | Operand::Immediate(_)) => None,
            (Some(kind), _) => {
                if !operand.in_memory() {
                    self.set_repeat();
                }
                Some(Operation::Unary { kind, operand })
            }
        }
    }

    /// `x(Rn)` as MOVA and CALLA have it: a signed 16-bit index on all 20 bits.
    fn address_indexed(&mut self, base: u8) -> Operand {
        let (here, offset) = (self.here(), sign_extend(self.word()));
        match base {
            PC => Operand::Symbolic((here + offset) & ADDRESS_MASK),
            _ => Operand::Indexed { base, offset, classic: false },
        }
    }

    fn address_instruction(&mut self, word: u32) -> Option<Operation> {
        (self.size, self.encoding) = (Size::Address, Encoding::Address);
        let (high, low, selector) = (nibble(word, 8), nibble(word, 0), nibble(word, 4));
        let (from, to) = (self.source(0, high, 0), Operand::Register(low));
        let (source, destination) = match selector {
            0 | 1 if high == PC => return None, // Blank RAM is not code.
            0 | 1 => (self.source((2 + u32::from(selector)) << 4, high, 0), to),
            2 => (Operand::Absolute(self.long(high)), to),
            3 => (self.address_indexed(high), to),
            4 | 5 => {
                self.size = if selector == 4 { Size::Address } else { Size::Word };
                self.repeat = Repeat::Times((high >> 2) + 1);
                let kind = [Unary::Rrc, Unary::Rra, Unary::Rla, Unary::Rru][usize::from(high & 3)];
                return (low != PC).then_some(Operation::Unary { kind, operand: to });
            }
            6 => (from, Operand::Absolute(self.long(low))),
            7 => (from, self.address_indexed(low)),
            8..12 => (Operand::Immediate(self.long(high)), to),
            _ => (from, to),
        };
        let kinds = [Binary::Mov, Binary::Cmp, Binary::Add, Binary::Sub];
        let kind = if selector < 8 { Binary::Mov } else { kinds[usize::from(selector & 3)] };
        Some(Operation::Binary { kind, source, destination })
    }

    fn calla(&mut self, word: u32) -> Option<Operation> {
        self.size = Size::Address;
        let low = nibble(word, 0);
        Some(Operation::Call(match nibble(word, 4) {
            5 => self.address_indexed(low),
            4 | 6 | 7 => self.source(word, low, 0),
            8 => Operand::Absolute(self.long(low)),
            9 => Operand::Symbolic((self.here() + self.long(low)) & ADDRESS_MASK),
            11 => Operand::Immediate(self.long(low)),
            _ => return None,
        }))
    }

    fn many(&mut self, word: u32) -> Option<Operation> {
        self.size = if word & 0x100 != 0 { Size::Word } else { Size::Address };
        let (register, count) = (nibble(word, 0), nibble(word, 4) + 1);
        // The manual leaves open what happens once the run of registers reaches the PC or SP, or wraps.
        if word & 0x200 == 0 {
            (register > count).then_some(Operation::PushMany { highest: register, count })
        } else {
            (register > SP && register + count <= 16)
                .then_some(Operation::PopMany { lowest: register, count })
        }
    }

    fn jump(&self, word: u32) -> Operation {
        use Condition::*;
        let conditions = [NotZero, Zero, NoCarry, Carry, Negative, GreaterOrEqual, Less, Always];
        let distance = (word << 22) as i32 >> 21;
        let target = self.here().wrapping_add_signed(distance) & ADDRESS_MASK;
        Operation::Jump { condition: conditions[word as usize >> 10 & 7], target }
    }
}
