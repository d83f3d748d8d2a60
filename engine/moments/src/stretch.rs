//! The sums of one set of traces over one stretch of time, and their bytes.

/// `sums[p][i]` is the sum of x^(p+1) at sample i. The sums of x³ and x⁴ are kept modulo 2^64.
#[derive(Clone, Default)]
pub struct Stretch {
    pub sums: [Vec<i64>; 4],
    /// The multiples of 2^64 that those two lack. Empty until one is needed.
    pub carries: Vec<[i32; 2]>,
}

/// Negative if `a + b` overflows. Unlike `checked_add`, it vectorises.
#[inline(always)]
pub fn overflows(a: i64, b: i64) -> i64 {
    let sum = a.wrapping_add(b);
    (a ^ sum) & (b ^ sum)
}

impl Stretch {
    /// Memory is taken on first use, so a set that gets no trace costs none.
    pub fn allocate(&mut self, len: usize, order: usize) {
        if self.sums[0].is_empty() {
            self.sums[..2 * order].fill_with(|| vec![0; len]);
        }
    }

    /// The sums of the first `POWERS` powers at one sample.
    #[inline]
    pub fn get<const POWERS: usize>(&self, at: usize) -> [i128; POWERS] {
        std::array::from_fn(|power| {
            let low = self.sums[power].get(at).map_or(0, |&sum| i128::from(sum));
            match self.carries.get(at) {
                Some(carries) if power >= 2 => low + (i128::from(carries[power - 2]) << 64),
                _ => low,
            }
        })
    }

    /// Add to the sums of x³ and x⁴ at one sample.
    #[inline]
    pub fn add_upper(&mut self, at: usize, values: [i128; 2]) {
        for (which, value) in values.into_iter().enumerate() {
            let sum = &mut self.sums[2 + which][at];
            let total = i128::from(*sum) + value;
            *sum = total as i64;
            let carry = ((total - i128::from(*sum)) >> 64) as i32;
            if carry != 0 {
                self.carries.resize(self.sums[0].len(), [0; 2]);
                self.carries[at][which] = self.carries[at][which].wrapping_add(carry);
            }
        }
    }

    pub fn merge(&mut self, other: &Stretch, order: usize) {
        let len = other.sums[0].len();
        if len == 0 {
            return;
        }
        self.allocate(len, order);
        for (ours, theirs) in self.sums[..2].iter_mut().zip(&other.sums) {
            ours.iter_mut().zip(theirs).for_each(|(sum, more)| *sum = sum.wrapping_add(*more));
        }
        if !other.carries.is_empty() {
            self.carries.resize(len, [0; 2]);
            for (ours, theirs) in self.carries.as_flattened_mut().iter_mut().zip(other.carries.as_flattened())
            {
                *ours = ours.wrapping_add(*theirs);
            }
        }
        let pairs = |power: usize| self.sums[power].iter().zip(&other.sums[power]);
        if [2, 3].into_iter().any(|power| pairs(power).fold(0, |any, (&a, &b)| any | overflows(a, b)) < 0) {
            for at in 0..len {
                self.add_upper(at, [other.sums[2][at].into(), other.sums[3][at].into()]);
            }
        } else {
            for (ours, theirs) in self.sums[2..].iter_mut().zip(&other.sums[2..]) {
                ours.iter_mut().zip(theirs).for_each(|(sum, more)| *sum += more);
            }
        }
    }

    /// A tag (0 unused, 1 sums, 2 sums and carries), then little-endian words. The sum of x⁴ only
    /// grows, so the tag depends on the traces and not on the order in which they came.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(u8::from(!self.sums[0].is_empty()) + u8::from(!self.carries.is_empty()));
        for sums in &self.sums {
            out.extend(sums.iter().flat_map(|sum| sum.to_le_bytes()));
        }
        out.extend(self.carries.iter().flatten().flat_map(|carry| carry.to_le_bytes()));
    }

    /// Take the bytes of one stretch off the front of `bytes`.
    pub fn split_off<'a>(bytes: &mut &'a [u8], len: usize, order: usize) -> Option<&'a [u8]> {
        let words = match (bytes.split_off_first()?, order) {
            (0, _) => 0,
            (1, _) => 2 * order,
            (2, 2) => 5,
            _ => return None,
        };
        bytes.split_off(..8 * words * len)
    }

    /// The inverse of `write`, for what `split_off` gave.
    pub fn read(bytes: &[u8], len: usize) -> Stretch {
        let mut stretch = Stretch::default();
        let mut parts = bytes.chunks_exact(8 * len).map(|part| part.as_chunks::<8>().0.iter());
        for (sums, words) in stretch.sums.iter_mut().zip(&mut parts) {
            *sums = words.map(|word| i64::from_le_bytes(*word)).collect();
        }
        let pairs = parts.flatten().map(|word| i64::from_le_bytes(*word));
        stretch.carries = pairs.map(|pair| [pair as i32, (pair >> 32) as i32]).collect();
        stretch
    }
}
