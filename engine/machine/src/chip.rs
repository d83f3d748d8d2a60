//! The chip that a target names, and the image in its flash.

use std::ops::Range;

use crate::ram::PAGE_BYTES;

/// The most flash between an image's first and last byte, and the most RAM.
const MAX_BYTES: usize = 4 << 20;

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
        Ok(())
    }
}

/// The programmed part of flash. The rest reads as erased.
pub(crate) struct Flash {
    pub range: Range<u32>,
    pub start: u32,
    pub bytes: Vec<u8>,
}

impl Flash {
    pub fn new(range: Range<u32>, segments: &[(u32, Vec<u8>)]) -> Result<Self, String> {
        let start = segments.iter().map(|(address, _)| address & !1).min().unwrap_or(range.start);
        let mut bytes = Vec::new();
        for (address, data) in segments {
            let offset = (address.wrapping_sub(start)) as usize;
            let end = offset + data.len();
            if *address < range.start || *address as usize + data.len() > range.end as usize {
                return Err(format!("{} bytes at {address:#x} lie outside the chip's flash", data.len()));
            }
            if end > MAX_BYTES {
                return Err(format!("the image spans more than {MAX_BYTES} bytes of flash"));
            }
            bytes.resize(bytes.len().max(end), 0xFF);
            bytes[offset..end].copy_from_slice(data);
        }
        Ok(Self { range, start, bytes })
    }

    #[inline]
    pub fn byte(&self, address: u32) -> Option<u8> {
        let programmed = self.bytes.get(address.wrapping_sub(self.start) as usize).copied();
        programmed.or(self.range.contains(&address).then_some(0xFF))
    }

    #[inline]
    pub fn read(&self, address: u32, size: u32) -> Option<u32> {
        (0..size)
            .try_fold(0, |value, i| Some(value | u32::from(self.byte(address.wrapping_add(i))?) << (8 * i)))
    }
}
