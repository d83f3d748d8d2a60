//! The multiply-accumulate extension of Wenger, Unterluggauer and Werner, which no chip has.
//!
//! While bit 0 of a mode register is set, one instruction of the core adds a double-width product to three
//! registers. The paper gives neither that register's address nor the flags, so each core picks an unused
//! address, and the flags stay as they are.

use std::ops::Range;

use crate::power::Buses;
use crate::{Class, Core, Dependence, Machine, Observer, Step, Word};

#[derive(Clone)]
pub(crate) struct Mode {
    /// The bytes of the mode register. A chip without the extension has none.
    pub register: Range<u32>,
    on: bool,
}

impl Mode {
    pub fn new(register: Option<Range<u32>>) -> Self {
        Self { register: register.unwrap_or(0..0), on: false }
    }

    /// The register from the byte at `address` up.
    pub fn read(&self, address: u32) -> u32 {
        u32::from(self.on && address == self.register.start)
    }
}

impl<C: Core, W: Word, O: Observer> Machine<C, W, O> {
    /// Whether the chip has the extension, and is in its mode.
    #[inline(always)]
    pub fn accumulates(&self) -> bool {
        self.mac.on
    }

    #[inline(always)]
    pub(crate) fn write_mode(&mut self, address: u32, value: W) -> Step {
        if address == self.mac.register.start {
            self.mac.on = self.uniform(value & 1, Dependence::Peripheral)? == 1;
        }
        Ok(())
    }

    /// The cycle that adds `a` times `b` to the register `lowest` and the two above it. All have `bits` bits.
    ///
    /// The result buses carry the two lower words of the sum, as in any other multiplication that accumulates.
    #[inline(always)]
    pub fn multiply_accumulate(&mut self, [a, b]: [W; 2], lowest: usize, bits: u32) {
        let mask = u32::MAX >> (u32::BITS - bits);
        let (low, high) = if bits == u32::BITS { a.mul_wide(b) } else { ((a * b) & mask, (a * b) >> bits) };
        let (old_low, old_middle) = (self.reg(lowest) & mask, self.reg(lowest + 1) & mask);
        let new_low = (old_low + low) & mask;
        // The upper half of a product is never all ones, so it has room for the carry.
        let new_middle = (old_middle + (high + new_low.lt(old_low))) & mask;
        let old_top = self.reg(lowest + 2);
        let new_top = (old_top + new_middle.lt(old_middle)) & mask;
        self.compute([a, b], new_low);
        self.result_high(new_middle);
        self.set(lowest, new_low);
        self.set(lowest + 1, new_middle);
        self.buses.third_register(old_top, new_top);
        self.regs[lowest + 2] = new_top;
        self.tick(Class::Multiply);
    }
}
