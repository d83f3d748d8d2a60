//! How far the means of several classes of traces lie apart, and how far the traces of a class do.
//!
//! Both come from each class's exact sums. Every class counts the same, and variances divide by n.

use std::sync::Mutex;

use lanes::Level;

use crate::stretch::Stretch;
use crate::table::{SAMPLES_PER_THREAD, on_threads};
use crate::welch::{float, spread};
use crate::{Moments, STRETCH, kernel, lock};

/// A thread's share of the columns is a multiple of this, so that the kernel gets whole vectors.
const VECTOR: usize = 32;

/// For each sample, the variance of the classes' means and the mean of the classes' variances.
pub struct Variances<'a> {
    pub between: &'a mut [f64],
    pub within: &'a mut [f64],
}

impl<'a> Variances<'a> {
    /// Give `work` each tile of `width` samples and the number of its first sample, on `jobs` threads.
    fn each_tile(self, width: usize, jobs: usize, work: impl Fn(usize, Variances<'a>) + Sync) {
        let tiles = Mutex::new(self.between.chunks_mut(width).zip(self.within.chunks_mut(width)).enumerate());
        on_threads(jobs, || {
            while let Some((index, (between, within))) = { tiles.lock().expect("no task panics").next() } {
                work(index * width, Variances { between, within });
            }
        });
    }
}

/// Takes in the sums of one class after another, for one tile.
struct Fold<'a> {
    out: Variances<'a>,
    classes: u32,
    /// The first class's means. The others are taken less these, so that an offset costs no digits.
    origins: Vec<f64>,
    shifts: Vec<f64>,
}

impl<'a> Fold<'a> {
    fn new(out: Variances<'a>) -> Self {
        out.between.fill(0.0);
        out.within.fill(0.0);
        Self { classes: 0, origins: Vec::new(), shifts: vec![0.0; out.between.len()], out }
    }

    fn add(&mut self, traces: u32, stretch: &Stretch) {
        let ([firsts, seconds, ..], n) = (&stretch.sums, f64::from(traces));
        if self.classes == 0 {
            self.origins = firsts.iter().map(|&sum| sum as f64 / n).collect();
        }
        self.classes += 1;
        let totals = self.shifts.iter_mut().zip(&mut *self.out.between);
        for ((shifts, squares), (&first, origin)) in totals.zip(firsts.iter().zip(&self.origins)) {
            let shift = first as f64 / n - origin;
            *shifts += shift;
            *squares += shift * shift;
        }
        let scale = 1.0 / (n * n);
        for (within, (&first, &second)) in self.out.within.iter_mut().zip(firsts.iter().zip(seconds)) {
            *within += float(spread(traces, first.into(), second.into())) * scale;
        }
    }

    fn finish(self) {
        let classes = f64::from(self.classes.max(1));
        for (between, shifts) in self.out.between.iter_mut().zip(self.shifts) {
            *between = (*between / classes - (shifts / classes).powi(2)).max(0.0);
        }
        self.out.within.iter_mut().for_each(|within| *within /= classes);
    }
}

/// The variances of a whole table, given as the rows of each class. A class has at most `MAX_TRACES` rows.
///
/// It sums one class of one tile at a time, so its sums stay in the cache however many classes there are.
pub fn table_variances(classes: &[Vec<&[i16]>], out: Variances, jobs: usize) {
    let (level, samples) = (Level::best(), out.between.len());
    let traces: usize = classes.iter().map(Vec::len).sum();
    let jobs = jobs.min(traces * samples / SAMPLES_PER_THREAD).max(1);
    let tiles = samples.div_ceil(STRETCH).next_multiple_of(jobs).max(1);
    out.each_tile(samples.div_ceil(tiles).max(1).next_multiple_of(VECTOR), jobs, |start, tile| {
        let (len, mut fold, mut stretch) = (tile.between.len(), Fold::new(tile), Stretch::default());
        stretch.allocate(len, 1);
        for rows in classes.iter().filter(|rows| !rows.is_empty()) {
            stretch.sums.iter_mut().for_each(|sums| sums.fill(0));
            for rows in rows.chunks(kernel::ROWS) {
                kernel::add(level, &mut stretch, 0, rows, start, len);
            }
            fold.add(u32::try_from(rows.len()).expect("a class has at most MAX_TRACES rows"), &stretch);
        }
        fold.finish();
    });
}

impl Moments {
    /// The variances of these sums, with each set that has a trace as a class.
    pub fn variances(&self, out: Variances) {
        let counts = self.counts();
        out.each_tile(STRETCH, 1, |start, tile| {
            let mut fold = Fold::new(tile);
            for (stretches, &count) in self.stretches.iter().zip(&counts).filter(|(_, count)| **count > 0) {
                fold.add(count as u32, &lock(&stretches[start / STRETCH]));
            }
            fold.finish();
        });
    }
}
