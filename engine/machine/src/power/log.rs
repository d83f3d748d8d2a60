//! The observer for any model. It only notes what each cycle drives, so that little of it is compiled into the
//! cores, and the shaper weighs that a few dozen cycles later.

use super::model::Bus;
use super::observer::Buses;
use super::{Class, Observer};
use crate::Word;

/// The cycles after which a log is emptied. It then still fits the first-level cache.
pub(crate) const STRIDE: usize = 32;
/// A log also has room for the rest of the instruction that passes the stride.
pub(crate) const CAPACITY: usize = 128;
const PLACES: usize = 10;

impl Bus {
    /// Where a cycle keeps the value. Buses that carry the same value whenever both are driven share a place,
    /// and so do those that are never driven together.
    #[inline(always)]
    pub(crate) const fn place(self) -> usize {
        match self {
            Self::OperandA | Self::PortA | Self::MultiplierA => 0,
            Self::OperandB | Self::PortB | Self::MultiplierB => 1,
            Self::ResultLow => 2,
            Self::Register => 3,
            Self::SecondRegister => 4,
            Self::ResultHigh => 5,
            Self::Address => 6,
            Self::Memory | Self::Load | Self::Store => 7,
            Self::RamWord => 8,
            Self::Cell | Self::ThirdRegister => 9,
        }
    }

    #[inline(always)]
    const fn bit(self) -> u32 {
        1 << self as u32
    }
}

pub(crate) struct Logged;

impl Observer for Logged {
    const SEES_ALL: bool = true;
    type Buses<W: Word> = Log<W>;
}

pub(crate) struct Log<W> {
    pub values: Box<[[W; PLACES]; CAPACITY]>,
    /// For each cycle, a bit for each [`Bus`] that it drove: one row for the first eight, and one for the rest.
    driven: [[u8; CAPACITY]; 2],
    /// A bit for each cycle that drove [`Bus::ThirdRegister`]. It is kept apart so that no other cycle pays for it.
    thirds: u128,
    pub classes: [Class; CAPACITY],
    /// How many cycles have ended.
    pub cycles: usize,
    driving: u32,
}

impl<W: Word> Default for Log<W> {
    fn default() -> Self {
        Self {
            values: vec![[W::splat(0); PLACES]; CAPACITY].try_into().ok().expect("the length is right"),
            driven: [[0; CAPACITY]; 2],
            thirds: 0,
            classes: [Class::Stall; CAPACITY],
            cycles: 0,
            driving: 0,
        }
    }
}

impl<W: Word> Log<W> {
    /// A bit for each of up to 64 cycles from `first` on, which is set if that cycle drove `bus`.
    #[inline(always)]
    pub fn cycles_that_drove(&self, bus: Bus, first: usize, count: usize) -> u64 {
        // A product with this gathers the lowest bits of eight bytes in its top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        if bus == Bus::ThirdRegister {
            return (self.thirds >> first) as u64;
        }
        let (row, bit) = (&self.driven[bus as usize / 8][first..], bus as u32 % 8);
        let mut cycles = 0;
        for bytes in row[..count.next_multiple_of(8)].as_chunks::<8>().0.iter().rev() {
            let lowest = u64::from_le_bytes(*bytes) >> bit & 0x0101_0101_0101_0101;
            cycles = cycles << 8 | lowest.wrapping_mul(GATHER) >> 56;
        }
        cycles & (u64::MAX >> (64 - count))
    }

    pub fn clear(&mut self) {
        (self.cycles, self.thirds) = (0, 0);
    }

    #[inline(always)]
    fn note(&mut self, place: usize, buses: u32, value: W) {
        self.values[self.cycles % CAPACITY][place] = value;
        self.driving |= buses;
    }

    /// Drives `first`, or with an `index` of 1 the bus that follows it.
    #[inline(always)]
    fn drive(&mut self, first: Bus, index: usize, value: W) {
        self.note(first.place() + index, first.bit() << index, value);
    }
}

impl<W: Word> Buses<W> for Log<W> {
    #[inline(always)]
    fn operand(&mut self, bus: usize, value: W) {
        self.note(Bus::OperandA.place() + bus, (Bus::OperandA.bit() | Bus::PortA.bit()) << bus, value);
    }

    #[inline(always)]
    fn port(&mut self, bus: usize, value: W) {
        self.drive(Bus::PortA, bus, value);
    }

    #[inline(always)]
    fn result(&mut self, bus: usize, value: W) {
        self.drive([Bus::ResultLow, Bus::ResultHigh][bus], 0, value);
    }

    #[inline(always)]
    fn register(&mut self, old: W, new: W) {
        self.drive(Bus::Register, usize::from(self.driving & Bus::Register.bit() != 0), old ^ new);
    }

    #[inline(always)]
    fn third_register(&mut self, old: W, new: W) {
        self.note(Bus::ThirdRegister.place(), 0, old ^ new);
        self.thirds |= 1 << (self.cycles % CAPACITY);
    }

    #[inline(always)]
    fn memory(&mut self, address: W, data: W, is_store: bool) {
        let direction = if is_store { Bus::Store } else { Bus::Load };
        self.drive(Bus::Address, 0, address);
        self.note(Bus::Memory.place(), Bus::Memory.bit() | direction.bit(), data);
    }

    #[inline(always)]
    fn ram_word(&mut self, word: W) {
        self.drive(Bus::RamWord, 0, word);
    }

    #[inline(always)]
    fn cell(&mut self, changed: W) {
        self.drive(Bus::Cell, 0, changed);
    }

    #[inline(always)]
    fn tick(&mut self, class: Class) {
        let mut driven = std::mem::take(&mut self.driving);
        if class == Class::Multiply {
            driven |= (driven & (Bus::OperandA.bit() | Bus::OperandB.bit())) << Bus::MultiplierA as u32;
        }
        self.driven[0][self.cycles % CAPACITY] = driven as u8;
        self.driven[1][self.cycles % CAPACITY] = (driven >> 8) as u8;
        self.classes[self.cycles % CAPACITY] = class;
        self.cycles += 1;
    }

    #[inline(always)]
    fn idle(&mut self, class: Class, count: u32) {
        // Hiding the count keeps the compiler from unrolling each of the many copies of this loop.
        let mut left = count;
        while left > 0 {
            self.tick(class);
            left = std::hint::black_box(left - 1);
        }
    }
}
