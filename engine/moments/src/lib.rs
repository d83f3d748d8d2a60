//! Streaming moments of int16 traces, and from them Welch's t and the variances of classes.
//!
//! For each set of traces and each sample this keeps the exact sums of x and x² (order 1: 16 bytes),
//! or of x to x⁴ (order 2: 32 bytes, 40 once a sum passes 63 bits). Integer sums merge in any order,
//! so a result never depends on the batches, threads, machines or instruction sets that made it.

mod classes;
mod kernel;
mod stretch;
mod table;
mod welch;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lanes::Level;

pub use classes::{Variances, table_variances};
use stretch::Stretch;
pub use welch::CERTAIN;

/// Samples under one lock.
const STRETCH: usize = 2048;

/// The sums are exact up to this many traces in all.
pub const MAX_TRACES: u64 = u32::MAX as u64;

pub struct Moments {
    samples: usize,
    order: usize,
    level: Level,
    counts: Vec<AtomicU64>,
    /// By set, then by time.
    stretches: Vec<Vec<Mutex<Stretch>>>,
}

fn lock(stretch: &Mutex<Stretch>) -> MutexGuard<'_, Stretch> {
    stretch.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Moments {
    /// Empty sums for t-tests up to `order`, which is 1 or 2.
    pub fn new(samples: usize, sets: usize, order: usize) -> Self {
        assert!(order == 1 || order == 2);
        let stretches = |_| (0..samples.div_ceil(STRETCH)).map(|_| Mutex::default()).collect();
        Self {
            samples,
            order,
            level: Level::best(),
            counts: (0..sets).map(|_| AtomicU64::new(0)).collect(),
            stretches: (0..sets).map(stretches).collect(),
        }
    }

    pub fn samples(&self) -> usize {
        self.samples
    }

    pub fn sets(&self) -> usize {
        self.counts.len()
    }

    pub fn order(&self) -> usize {
        self.order
    }

    pub fn counts(&self) -> Vec<u64> {
        self.counts.iter().map(|count| count.load(Ordering::Relaxed)).collect()
    }

    /// Record that `traces` more traces of `set` are added, by however many calls of `add`.
    pub fn count(&self, set: usize, traces: u64) {
        self.counts[set].fetch_add(traces, Ordering::Relaxed);
    }

    /// Add a tile of time from some traces of one set. The rows have one length. Any thread may call.
    pub fn add(&self, set: usize, first_sample: usize, rows: &[&[i16]]) {
        let Some(len) = rows.first().map(|row| row.len()) else { return };
        assert!(first_sample + len <= self.samples && rows.iter().all(|row| row.len() == len));
        self.add_columns(set, first_sample, rows, 0, len);
    }

    fn add_columns(&self, set: usize, first_sample: usize, rows: &[&[i16]], from: usize, len: usize) {
        for rows in rows.chunks(kernel::ROWS) {
            let mut done = 0;
            while done < len {
                let (index, at) = ((first_sample + done) / STRETCH, (first_sample + done) % STRETCH);
                let part = (STRETCH - at).min(len - done);
                let mut stretch = lock(&self.stretches[set][index]);
                stretch.allocate(self.stretch_len(index), self.order);
                kernel::add(self.level, &mut stretch, at, rows, from + done, part);
                done += part;
            }
        }
    }

    fn stretch_len(&self, index: usize) -> usize {
        STRETCH.min(self.samples - index * STRETCH)
    }

    fn shape(&self) -> [u64; 3] {
        [self.samples, self.sets(), self.order].map(|size| size as u64)
    }

    fn count_all(&self, more: &[u64]) -> Result<(), &'static str> {
        if self.counts().iter().chain(more).fold(0u64, |sum, n| sum.saturating_add(*n)) > MAX_TRACES {
            return Err("the sums hold at most 4,294,967,295 traces");
        }
        more.iter().enumerate().for_each(|(set, &traces)| self.count(set, traces));
        Ok(())
    }

    pub fn merge(&self, other: &Moments) -> Result<(), &'static str> {
        if self.shape() != other.shape() || std::ptr::eq(self, other) {
            return Err("only other sums of the same samples, sets and order can be merged");
        }
        self.count_all(&other.counts())?;
        for (ours, theirs) in self.stretches.iter().flatten().zip(other.stretches.iter().flatten()) {
            // One lock at a time, or two merges in opposite directions would wait for each other.
            let theirs = lock(theirs).clone();
            lock(ours).merge(&theirs, self.order);
        }
        Ok(())
    }

    /// Give `write` the state, piece by piece: equal traces give equal bytes.
    pub fn write<E>(&self, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let mut bytes: Vec<u8> =
            self.shape().into_iter().chain(self.counts()).flat_map(u64::to_le_bytes).collect();
        for stretch in self.stretches.iter().flatten() {
            lock(stretch).write(&mut bytes);
            if bytes.len() >= 1 << 20 {
                write(&bytes)?;
                bytes.clear();
            }
        }
        write(&bytes)
    }

    /// Merge what `write` gave. After an error nothing has changed.
    pub fn merge_bytes(&self, mut bytes: &[u8]) -> Result<(), &'static str> {
        const DAMAGED: &str = "the saved sums are damaged";
        let header = bytes.split_off(..8 * (3 + self.sets())).ok_or(DAMAGED)?;
        let header: Vec<u64> = header.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
        if header[..3] != self.shape() {
            return Err("the saved sums are of other samples, sets or order");
        }
        let mut parts = Vec::new();
        for (index, stretch) in self.stretches.iter().flat_map(|set| set.iter().enumerate()) {
            let len = self.stretch_len(index);
            parts.push((stretch, len, Stretch::split_off(&mut bytes, len, self.order).ok_or(DAMAGED)?));
        }
        if !bytes.is_empty() {
            return Err(DAMAGED);
        }
        self.count_all(&header[3..])?;
        for (stretch, len, part) in parts {
            lock(stretch).merge(&Stretch::read(part, len), self.order);
        }
        Ok(())
    }

    /// Welch's t of the sets `groups[0]` against the sets `groups[1]`, from `first_sample` on.
    pub fn t(
        &self,
        order: usize,
        groups: [&[usize]; 2],
        first_sample: usize,
        out: &mut [f64],
        jobs: usize,
    ) -> Result<(), &'static str> {
        if order == 0 || order > self.order {
            return Err("these sums do not hold that order");
        }
        if first_sample + out.len() > self.samples || groups.concat().iter().any(|&set| set >= self.sets()) {
            return Err("these sums have no such set or sample");
        }
        let all = self.counts();
        let [Ok(n0 @ 2..), Ok(n1 @ 2..)] =
            groups.map(|sets| u32::try_from(sets.iter().map(|&set| all[set]).sum::<u64>()))
        else {
            return Err("each group needs from 2 to 4,294,967,295 traces");
        };
        let jobs = jobs.min(out.len() / (16 * STRETCH)).max(1);
        let (head, rest) = out.split_at_mut(out.len().min(STRETCH - first_sample % STRETCH));
        let tasks = Mutex::new([head].into_iter().chain(rest.chunks_mut(STRETCH)).enumerate());
        table::on_threads(jobs, || {
            while let Some((task, out)) = { tasks.lock().expect("no task panics").next() } {
                let (index, at) =
                    (first_sample / STRETCH + task, if task == 0 { first_sample % STRETCH } else { 0 });
                if out.is_empty() {
                    continue;
                }
                let [a, b] = groups.map(|sets| self.pooled(sets, index));
                for (at, t) in (at..).zip(out) {
                    *t = match order {
                        1 => welch::first_order([n0, n1], [a.get(at), b.get(at)]),
                        _ => welch::second_order([n0, n1], [a.get(at), b.get(at)]),
                    };
                }
            }
        });
        Ok(())
    }

    fn pooled(&self, sets: &[usize], index: usize) -> Stretch {
        let mut pooled = lock(&self.stretches[sets[0]][index]).clone();
        for &set in &sets[1..] {
            pooled.merge(&lock(&self.stretches[set][index]), self.order);
        }
        pooled
    }
}
