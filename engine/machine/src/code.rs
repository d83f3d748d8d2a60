//! The image's instructions, decoded once at every even address.

use std::ops::Range;

use lanes::One;

use crate::{Core, Kind, Machine, Observer, Step, Word};

/// An entry for every even address from `start` on.
pub struct Stretch<T> {
    pub start: u32,
    pub entries: Vec<T>,
}

/// Rotating sends an odd address out of range.
#[inline(always)]
pub(crate) fn index(start: u32, pc: u32) -> usize {
    pc.wrapping_sub(start).rotate_right(1) as usize
}

impl<T> Stretch<T> {
    #[inline(always)]
    pub(crate) fn at(&self, address: u32) -> Option<&T> {
        self.entries.get(index(self.start, address))
    }

    /// The one of `stretches`, which are in the order of their addresses, that has an entry for `address`.
    #[inline]
    pub(crate) fn holding(stretches: &[Self], address: u32) -> Option<&Self> {
        let after = stretches.partition_point(|stretch| stretch.start <= address);
        stretches[..after].last().filter(|stretch| stretch.at(address).is_some())
    }
}

pub(crate) struct Code<C: Core> {
    /// In the order of their addresses. Our own images have one, which is all of their flash.
    pub stretches: Vec<Stretch<C::Op>>,
    /// The address and the value of each 16 bits of code in RAM.
    in_ram: Vec<(u32, u32)>,
}

impl<C: Core> Code<C> {
    /// Decodes the main flash of a machine at power-on, and what its other memories hold at `more`.
    pub fn new(m: &Machine<C, One>, more: &[Range<u32>]) -> Self {
        let main = m.flash.main();
        let mut stretches = vec![Self::decode(m, main.programmed(), |address| main.byte(address))];
        let mut in_ram = Vec::new();
        for range in more {
            stretches.push(Self::decode(m, range.clone(), |address| Some(m.peek(address, 1)?.0 as u8)));
            in_ram.extend(range.clone().step_by(2).filter_map(|at| Some((at, m.ram.read(at, 2)?.0))));
        }
        stretches.sort_by_key(|stretch| stretch.start);
        Self { stretches, in_ram }
    }

    fn decode(m: &Machine<C, One>, range: Range<u32>, byte: impl Fn(u32) -> Option<u8>) -> Stretch<C::Op> {
        let decode = |address: u32| {
            let bytes = std::array::from_fn(|i| byte(address.wrapping_add(i as u32)).unwrap_or(0xFF));
            C::decode(&m.control, address, bytes)
        };
        let mut entries: Vec<C::Op> = range.clone().step_by(2).map(decode).collect();
        C::link(&mut entries);
        Stretch { start: range.start, entries }
    }

    pub fn at(&self, pc: u32) -> Option<&C::Op> {
        Stretch::holding(&self.stretches, pc)?.at(pc)
    }

    /// Fails if the code in RAM is no longer what was decoded, since the run then executed stale instructions.
    #[inline(never)]
    pub fn check_unchanged<W: Word, O: Observer>(&self, m: &mut Machine<C, W, O>) -> Step {
        let is_kept = |&&(address, half): &&(u32, u32)| {
            m.ram.read(address, 2).is_some_and(|word| word.is_uniform() && word.first() == half)
        };
        let Some(&(address, _)) = self.in_ram.iter().find(|place| !is_kept(place)) else { return Ok(()) };
        let message = format_args!(
            "the code in RAM at {address:#x} was overwritten during the run, and code that changes is not simulated"
        );
        Err(m.fail(Kind::Opcode, message))
    }
}
