//! RAM, in pages that exist once written, so that a snapshot costs only what the firmware uses.

use std::ops::Range;

use crate::Word;

pub(crate) const PAGE_BYTES: usize = 256;
const PAGE_WORDS: usize = PAGE_BYTES / 4;

pub(crate) struct Ram<W> {
    start: u32,
    pages: Vec<Option<Box<[W; PAGE_WORDS]>>>,
}

/// The low `size` bytes.
#[inline(always)]
pub(crate) fn mask(size: u32) -> u32 {
    u32::MAX >> (32 - 8 * size)
}

impl<W: Word> Ram<W> {
    pub fn new(range: Range<u32>) -> Self {
        Self { start: range.start, pages: vec![None; range.len() / PAGE_BYTES] }
    }

    #[inline(always)]
    pub fn map<V: Word>(&self, convert: impl Fn(W) -> V + Copy) -> Ram<V> {
        let mut pages = vec![None; self.pages.len()];
        for (page, old) in pages.iter_mut().zip(&self.pages) {
            if let Some(words) = old {
                *page = Some(Box::new(words.map(convert)));
            }
        }
        Ram { start: self.start, pages }
    }

    pub fn range(&self) -> Range<u32> {
        self.start..self.start + (self.pages.len() * PAGE_BYTES) as u32
    }

    /// The page, the word in it and the bit in that, unless the access crosses into the next word.
    #[inline(always)]
    fn locate(&self, address: u32, size: u32) -> Option<(usize, usize, u32)> {
        let offset = address.wrapping_sub(self.start) as usize;
        let byte = offset as u32 % 4;
        (byte + size <= 4).then_some((offset / PAGE_BYTES, offset / 4 % PAGE_WORDS, 8 * byte))
    }

    /// The common case of a read: within one word of a page that exists.
    #[inline(always)]
    pub fn read_quickly(&self, address: u32, size: u32) -> Option<W> {
        let (page, word, shift) = self.locate(address, size)?;
        let word = self.pages.get(page)?.as_ref()?[word];
        Some(if size == 4 { word } else { (word >> shift) & mask(size) })
    }

    /// The common case of a write. `value` has no bits beyond `size` bytes.
    #[inline(always)]
    pub fn write_quickly(&mut self, address: u32, size: u32, value: W) -> Option<()> {
        let (page, word, shift) = self.locate(address, size)?;
        let word = &mut self.pages.get_mut(page)?.as_mut()?[word];
        *word = if size == 4 { value } else { (*word & !(mask(size) << shift)) | (value << shift) };
        Some(())
    }

    pub fn holds(&self, address: u32, size: u32) -> bool {
        address.wrapping_sub(self.start) as usize + size as usize <= self.pages.len() * PAGE_BYTES
    }

    #[inline(always)]
    pub fn read(&self, address: u32, size: u32) -> Option<W> {
        if !self.holds(address, size) {
            return None;
        }
        let mut value = W::splat(0);
        for i in 0..size {
            if let Some(byte) = self.read_quickly(address + i, 1) {
                value = value | (byte << (8 * i));
            }
        }
        Some(value)
    }

    /// Reads an address of its own in each lane. One outside the RAM gives zero.
    pub fn read_by_lane(&self, address: W, size: u32) -> W {
        let byte = |lane, i| {
            let (page, word, shift) = self.locate(address.lane(lane).wrapping_add(i), 1)?;
            Some((self.pages.get(page)?.as_ref()?[word].lane(lane) >> shift & 0xFF) << (8 * i))
        };
        W::from_fn(|lane| (0..size).filter_map(|i| byte(lane, i)).sum())
    }

    #[inline(always)]
    pub fn write(&mut self, address: u32, size: u32, value: W) -> Option<()> {
        if !self.holds(address, size) {
            return None;
        }
        for i in 0..size {
            let page = &mut self.pages[(address + i - self.start) as usize / PAGE_BYTES];
            if page.is_none() {
                *page = Some(Box::new([W::splat(0); PAGE_WORDS]));
            }
            self.write_quickly(address + i, 1, (value >> (8 * i)) & 0xFF)?;
        }
        Some(())
    }

    /// Writes the same bytes in every lane.
    pub fn fill(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        let mut numbered = bytes.iter().zip(0..);
        numbered.try_for_each(|(&byte, i)| self.write(address.checked_add(i)?, 1, W::splat(byte.into())))
    }
}
