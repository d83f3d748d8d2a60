//! A buffer that starts on a cache line, since a vector that straddles two costs double.

use std::ops::{Deref, DerefMut};

const LINE: usize = 64;

#[derive(Default)]
pub(crate) struct Samples {
    values: Vec<i16>,
    start: usize,
}

impl Samples {
    pub fn new(at_least: usize, value: i16) -> Self {
        let values = vec![value; at_least + LINE];
        Self { start: values.as_ptr().align_offset(LINE).min(LINE), values }
    }

    /// Keeps the content.
    pub fn grow(&mut self, at_least: usize) {
        if self.len() < at_least {
            let mut larger = Self::new(2 * at_least, 0);
            larger[..self.len()].copy_from_slice(self);
            *self = larger;
        }
    }
}

impl Deref for Samples {
    type Target = [i16];

    #[inline(always)]
    fn deref(&self) -> &[i16] {
        &self.values[self.start..]
    }
}

impl DerefMut for Samples {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [i16] {
        &mut self.values[self.start..]
    }
}
