//! Finds the instruction that made a marked address, which may lie far from the access that uses it.
//!
//! A pointer is a marked register whose value is an address. One that is loaded, or that appears close to another,
//! is taken for a copy of it or a step from it. Any other was made by the instruction that wrote it.

use std::collections::BTreeMap;

use lanes::Tainted;

use super::Spot;
use crate::{Core, Machine, Word};

/// The farthest that a step moves a pointer. An AVR adds byte by byte, so half a step can be 255 off.
const REACH: u32 = 256;
/// The most registers that can hold a pointer, on any core.
const POINTERS: usize = 16;

/// A value and its marked bits.
type Bits = (u32, u32);

#[derive(Clone, Default)]
pub(super) struct Pointers {
    /// What each register holds, and where that was made if it is a pointer.
    registers: [(Bits, Option<Spot>); POINTERS],
    /// Where each pointer was made that a register held during an access, and so may have stored.
    stored: BTreeMap<Bits, Spot>,
}

impl Pointers {
    fn nearest(&self, address: u32) -> Option<Spot> {
        let pointers =
            self.registers.iter().filter_map(|&((value, _), made)| Some((value.abs_diff(address), made?)));
        pointers
            .min_by_key(|&(distance, _)| distance)
            .filter(|&(distance, _)| distance <= REACH)
            .map(|it| it.1)
    }

    /// Takes note of the instruction that has just run. If its address `is_secret`, gives where that was made.
    pub fn follow<C: Core>(&mut self, m: &Machine<C, Tainted>, here: Spot, is_secret: bool) -> Option<Spot> {
        let accessed = m.log.accessed;
        let used = accessed.filter(|_| is_secret).map(|address| self.nearest(address).unwrap_or(here));
        if accessed.is_some() {
            self.stored.extend(self.registers.iter().filter_map(|&(bits, made)| Some((bits, made?))));
        }
        let mut registers = self.registers;
        for (index, (old, made)) in registers.iter_mut().enumerate() {
            let word = C::pointer(m, index);
            let bits @ (value, marked) = (word.first(), word.secret_bits());
            if bits == *old {
                continue;
            }
            let is_pointer =
                marked != 0 && value >= REACH && (m.ram.holds(value, 1) || m.flash.is_programmed(value));
            *old = bits;
            *made = is_pointer.then(|| {
                let loaded = accessed.and_then(|_| self.stored.get(&bits).copied());
                loaded.or_else(|| self.nearest(value)).unwrap_or(here)
            });
        }
        self.registers = registers;
        used
    }
}
