//! Adds a whole table of traces, on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Moments, STRETCH};

/// Columns to a task: their sums stay in the cache while the rows stream past.
const COLUMNS: usize = 4 * STRETCH;
/// A thread is worth starting for this many samples.
pub(crate) const SAMPLES_PER_THREAD: usize = 1 << 20;

/// Run `work` on this thread and on `jobs - 1` others.
pub(crate) fn on_threads(jobs: usize, work: impl Fn() + Sync) {
    std::thread::scope(|scope| {
        for _ in 1..jobs {
            // Where no thread can be started, the others take its tasks.
            let _ = std::thread::Builder::new().spawn_scoped(scope, &work);
        }
        work();
    });
}

impl Moments {
    /// Add and count whole traces: `rows[i]` goes to set `sets[i]`.
    pub fn update(&self, rows: &[&[i16]], sets: &[u8], jobs: usize) {
        assert_eq!(rows.len(), sets.len());
        let mut sorted = vec![Vec::new(); self.sets()];
        for (row, &set) in rows.iter().zip(sets) {
            assert_eq!(row.len(), self.samples);
            sorted[usize::from(set)].push(*row);
        }
        let jobs = jobs.min(rows.len() * self.samples / SAMPLES_PER_THREAD).max(1);
        let tiles = self.samples.div_ceil(COLUMNS);
        let next = AtomicUsize::new(0);
        if jobs == 1 || tiles >= 8 * jobs {
            on_threads(jobs, || {
                while let tile = next.fetch_add(1, Ordering::Relaxed)
                    && tile < tiles
                {
                    self.add_tile(tile, &sorted, 0, 1);
                }
            });
        } else {
            // Too few columns to share out, so each thread sums bands of rows on its own.
            let bands = (8 * jobs).div_ceil(tiles);
            on_threads(jobs, || {
                let own = Moments::new(self.samples, self.sets(), self.order);
                while let task = next.fetch_add(1, Ordering::Relaxed)
                    && task < tiles * bands
                {
                    own.add_tile(task / bands, &sorted, task % bands, bands);
                }
                self.merge(&own).expect("the shapes are equal");
            });
        }
        for (set, rows) in sorted.iter().enumerate() {
            self.count(set, rows.len() as u64);
        }
    }

    fn add_tile(&self, tile: usize, sorted: &[Vec<&[i16]>], band: usize, bands: usize) {
        let start = tile * COLUMNS;
        let len = COLUMNS.min(self.samples - start);
        for (set, rows) in sorted.iter().enumerate() {
            let rows = &rows[rows.len() * band / bands..rows.len() * (band + 1) / bands];
            self.add_columns(set, start, rows, start, len);
        }
    }
}
