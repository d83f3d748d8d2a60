//! RAM, in pages that exist once written, so that a snapshot costs only what the firmware uses.

use std::ops::Range;

use crate::Word;

pub(crate) const PAGE_BYTES: usize = 256;
const PAGE_WORDS: usize = PAGE_BYTES / 4;

/// All of a chip's RAMs. Only the main one, which has the stack, is read and written on the fast path.
pub(crate) struct Ram<W> {
    main: Bank<W>,
    others: Vec<Bank<W>>,
}

struct Bank<W> {
    start: u32,
    size: usize,
    /// As far as the last page that was written.
    pages: Vec<Option<Box<[W; PAGE_WORDS]>>>,
}

/// The low `size` bytes.
#[inline(always)]
pub(crate) fn mask(size: u32) -> u32 {
    u32::MAX >> (32 - 8 * size)
}

#[inline(never)]
fn blank_page<W: Word>() -> Box<[W; PAGE_WORDS]> {
    W::outlined(
        #[inline(always)]
        || Box::new([W::splat(0); PAGE_WORDS]),
    )
}

impl<W: Word> Ram<W> {
    pub fn new(main: &Range<u32>, others: &[Range<u32>]) -> Self {
        let bank = |range: &Range<u32>| Bank { start: range.start, size: range.len(), pages: Vec::new() };
        Self { main: bank(main), others: others.iter().map(bank).collect() }
    }

    #[inline(always)]
    pub fn map<V: Word>(&self, convert: impl Fn(W) -> V + Copy) -> Ram<V> {
        let mut others = Vec::new();
        for bank in &self.others {
            others.push(bank.map(convert));
        }
        Ram { main: self.main.map(convert), others }
    }

    /// The addresses of the main RAM.
    pub fn range(&self) -> Range<u32> {
        self.main.range()
    }

    pub fn ranges(&self) -> Vec<Range<u32>> {
        std::iter::once(&self.main).chain(&self.others).map(Bank::range).collect()
    }

    /// The common case of a read: within one word of a page of the main RAM that exists.
    #[inline(always)]
    pub fn read_quickly(&self, address: u32, size: u32) -> Option<W> {
        self.main.read_quickly(address, size)
    }

    /// The common case of a write. `value` has no bits beyond `size` bytes.
    #[inline(always)]
    pub fn write_quickly(&mut self, address: u32, size: u32, value: W) -> Option<()> {
        self.main.write_quickly(address, size, value)
    }

    #[inline(always)]
    fn bank(&self, address: u32, size: u32) -> Option<&Bank<W>> {
        if self.main.holds(address, size) {
            return Some(&self.main);
        }
        self.others.iter().find(|bank| bank.holds(address, size))
    }

    pub fn holds(&self, address: u32, size: u32) -> bool {
        self.bank(address, size).is_some()
    }

    #[inline(always)]
    pub fn read(&self, address: u32, size: u32) -> Option<W> {
        Some(self.bank(address, size)?.read(address, size))
    }

    /// Reads an address of its own in each lane. One outside the RAM gives zero.
    pub fn read_by_lane(&self, address: W, size: u32) -> W {
        let byte = |lane, i| {
            let address = address.lane(lane).wrapping_add(i);
            let bank = self.bank(address, 1)?;
            let (page, word, shift) = bank.locate(address, 1)?;
            Some((bank.pages.get(page)?.as_ref()?[word].lane(lane) >> shift & 0xFF) << (8 * i))
        };
        W::from_fn(|lane| (0..size).filter_map(|i| byte(lane, i)).sum())
    }

    #[inline(always)]
    pub fn write(&mut self, address: u32, size: u32, value: W) -> Option<()> {
        let bank = match self.main.holds(address, size) {
            true => &mut self.main,
            false => self.others.iter_mut().find(|bank| bank.holds(address, size))?,
        };
        bank.write(address, size, value)
    }

    /// Writes the same bytes in every lane.
    pub fn fill(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        let mut numbered = bytes.iter().zip(0..);
        numbered.try_for_each(|(&byte, i)| self.write(address.checked_add(i)?, 1, W::splat(byte.into())))
    }
}

impl<W: Word> Bank<W> {
    #[inline(always)]
    fn map<V: Word>(&self, convert: impl Fn(W) -> V + Copy) -> Bank<V> {
        let mut pages = Vec::new();
        pages.resize_with(self.pages.len(), || None);
        for (page, old) in pages.iter_mut().zip(&self.pages) {
            if let Some(words) = old {
                for (new, &word) in page.insert(blank_page::<V>()).iter_mut().zip(words.iter()) {
                    *new = convert(word);
                }
            }
        }
        Bank { start: self.start, size: self.size, pages }
    }

    fn range(&self) -> Range<u32> {
        self.start..self.start + self.size as u32
    }

    /// The page, the word in it and the bit in that, unless the access crosses into the next word.
    #[inline(always)]
    fn locate(&self, address: u32, size: u32) -> Option<(usize, usize, u32)> {
        let offset = address.wrapping_sub(self.start) as usize;
        let byte = offset as u32 % 4;
        (byte + size <= 4).then_some((offset / PAGE_BYTES, offset / 4 % PAGE_WORDS, 8 * byte))
    }

    #[inline(always)]
    fn read_quickly(&self, address: u32, size: u32) -> Option<W> {
        let (page, word, shift) = self.locate(address, size)?;
        let word = self.pages.get(page)?.as_ref()?[word];
        Some(if size == 4 { word } else { (word >> shift) & mask(size) })
    }

    #[inline(always)]
    fn write_quickly(&mut self, address: u32, size: u32, value: W) -> Option<()> {
        let (page, word, shift) = self.locate(address, size)?;
        let word = &mut self.pages.get_mut(page)?.as_mut()?[word];
        *word = if size == 4 { value } else { (*word & !(mask(size) << shift)) | (value << shift) };
        Some(())
    }

    #[inline(always)]
    fn holds(&self, address: u32, size: u32) -> bool {
        address.wrapping_sub(self.start) as usize + size as usize <= self.size
    }

    /// Reads bytes that the bank holds.
    #[inline(always)]
    fn read(&self, address: u32, size: u32) -> W {
        if let Some(value) = self.read_quickly(address, size) {
            return value;
        }
        let mut value = W::splat(0);
        for i in 0..size {
            if let Some(byte) = self.read_quickly(address + i, 1) {
                value = value | (byte << (8 * i));
            }
        }
        value
    }

    /// Writes bytes that the bank holds.
    #[inline(always)]
    fn write(&mut self, address: u32, size: u32, value: W) -> Option<()> {
        for i in 0..size {
            let page = (address + i - self.start) as usize / PAGE_BYTES;
            if !matches!(self.pages.get(page), Some(Some(_))) {
                self.add_page(page);
            }
            self.write_quickly(address + i, 1, (value >> (8 * i)) & 0xFF)?;
        }
        Some(())
    }

    #[cold]
    #[inline(never)]
    fn add_page(&mut self, page: usize) {
        self.pages.resize_with(self.pages.len().max(page + 1), || None);
        self.pages[page] = Some(blank_page());
    }
}
