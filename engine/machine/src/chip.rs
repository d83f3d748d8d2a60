//! The chip that a target names, and the image in its flash.

use std::ops::Range;

use crate::ram::PAGE_BYTES;

/// The most flash between the first and the last byte of the main piece, the most other code, and the main RAM.
const MAX_BYTES: usize = 4 << 20;
/// The same for any other piece of flash, which is not decoded as a whole.
const MAX_OTHER_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default)]
pub struct Chip {
    pub core: String,
    pub timing: String,
    pub peripherals: String,
    pub flash: Range<u32>,
    pub ram: Range<u32>,
    pub trigger_pin: u32,
    /// The lowest address that the stack may use.
    pub stack_limit: u32,
    /// A byte of RAM: what is stored there is no longer secret.
    pub declassified: Option<u32>,
    pub more: More,
}

/// What an image for another board has beside one flash and one RAM.
#[derive(Clone, Debug, Default)]
pub struct More {
    pub flash: Vec<Range<u32>>,
    pub ram: Vec<Range<u32>>,
    /// The instructions in RAM and in those further pieces of flash.
    pub code: Vec<Range<u32>>,
    /// Where a write that no modelled peripheral takes is ignored.
    pub peripherals: Vec<Range<u32>>,
}

impl Chip {
    pub(crate) fn check(&self) -> Result<(), String> {
        let size = self.ram.len();
        if size == 0
            || size > MAX_BYTES
            || !size.is_multiple_of(PAGE_BYTES)
            || !self.ram.start.is_multiple_of(4)
        {
            return Err(format!(
                "RAM must start on a word, and its size ({size}) be a multiple of {PAGE_BYTES} up to {MAX_BYTES}"
            ));
        }
        if self.more.code.iter().map(ExactSizeIterator::len).sum::<usize>() > MAX_BYTES {
            return Err(format!("more than {MAX_BYTES} bytes of code lie outside the main flash"));
        }
        Ok(())
    }
}

/// A piece of flash, with its programmed part. The rest reads as erased.
pub(crate) struct Piece {
    range: Range<u32>,
    start: u32,
    bytes: Vec<u8>,
}

impl Piece {
    fn new(range: &Range<u32>, segments: &[&(u32, Vec<u8>)], most: usize) -> Result<Self, String> {
        let start = segments.iter().map(|(address, _)| address & !1).min().unwrap_or(range.start);
        let mut bytes = Vec::new();
        for (address, data) in segments {
            let offset = (address.wrapping_sub(start)) as usize;
            let end = offset + data.len();
            if *address < range.start || *address as usize + data.len() > range.end as usize {
                return Err(format!("{} bytes at {address:#x} lie outside the chip's flash", data.len()));
            }
            if end > most {
                return Err(format!("the image spans more than {most} bytes of flash"));
            }
            bytes.resize(bytes.len().max(end), 0xFF);
            bytes[offset..end].copy_from_slice(data);
        }
        Ok(Self { range: range.clone(), start, bytes })
    }

    pub fn programmed(&self) -> Range<u32> {
        self.start..self.start + self.bytes.len() as u32
    }

    #[inline]
    pub fn byte(&self, address: u32) -> Option<u8> {
        let programmed = self.bytes.get(address.wrapping_sub(self.start) as usize).copied();
        programmed.or(self.range.contains(&address).then_some(0xFF))
    }

    #[inline]
    fn read(&self, address: u32, size: u32) -> Option<u32> {
        (0..size)
            .try_fold(0, |value, i| Some(value | u32::from(self.byte(address.wrapping_add(i))?) << (8 * i)))
    }
}

pub(crate) struct Flash {
    main: Piece,
    others: Vec<Piece>,
}

impl Flash {
    pub fn new(chip: &Chip, segments: &[(u32, Vec<u8>)]) -> Result<Self, String> {
        let (mut rest, mut others): (Vec<_>, _) = (segments.iter().collect(), Vec::new());
        for range in &chip.more.flash {
            let inside: Vec<_> = rest.extract_if(.., |(address, _)| range.contains(address)).collect();
            others.push(Piece::new(range, &inside, MAX_OTHER_BYTES)?);
        }
        Ok(Self { main: Piece::new(&chip.flash, &rest, MAX_BYTES)?, others })
    }

    pub fn main(&self) -> &Piece {
        &self.main
    }

    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        std::iter::once(&self.main).chain(&self.others)
    }

    pub fn holds(&self, address: u32) -> bool {
        self.pieces().any(|piece| piece.range.contains(&address))
    }

    pub fn is_programmed(&self, address: u32) -> bool {
        self.pieces().any(|piece| piece.programmed().contains(&address))
    }

    #[inline]
    pub fn read(&self, address: u32, size: u32) -> Option<u32> {
        self.main.read(address, size).or_else(|| self.read_others(address, size))
    }

    #[inline(never)]
    fn read_others(&self, address: u32, size: u32) -> Option<u32> {
        self.others.iter().find_map(|piece| piece.read(address, size))
    }
}
