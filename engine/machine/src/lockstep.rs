//! Shares a job's runs among lanes and threads.
//!
//! Runs are deterministic. So when the lanes of a group part, each side simply starts again by itself and
//! drops the samples that were already delivered: slower, never wrong.

use std::sync::Mutex;

use lanes::{One, WithWord};

use crate::run::{Code, Progress};
use crate::stop::Reason;
use crate::{Core, Job, Machine, Outcome, Recording, Word};

/// Fewer runs than this are quicker one by one.
const FEWEST_LANES: usize = 4;

/// Does `work` on each item, on up to `threads` threads, and gathers the results in no particular order.
/// `work` is called through a pointer, so that this is not compiled again for each core and word.
pub(crate) fn share<T: Send, R: Send>(
    items: Vec<T>,
    threads: usize,
    work: &(dyn Fn(T) -> Vec<R> + Sync),
) -> Vec<R> {
    let others = threads.min(items.len()).saturating_sub(1);
    let queue = Mutex::new(items.into_iter());
    let next = || queue.lock().expect("taking an item cannot panic").next();
    let drain = || std::iter::from_fn(next).flat_map(work).collect::<Vec<R>>();
    std::thread::scope(|scope| {
        let handles: Vec<_> = (0..others).map(|_| scope.spawn(drain)).collect();
        let mut results = drain();
        for handle in handles {
            results.extend(handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}

pub(crate) struct Batch<'a, C: Core> {
    pub code: &'a Code<C>,
    pub origin: &'a Machine<C, One>,
    pub job: &'a Job<'a>,
    pub recording: Option<&'a Recording<'a>>,
}

/// Why some runs could not be finished side by side.
enum Parted {
    /// A value for each run, which is equal in those that may stay together.
    By(Vec<u32>),
    Failed(Outcome),
}

impl Parted {
    fn of<W: Word>(reason: Reason<W>) -> Self {
        match reason {
            Reason::Diverged(value) => Self::By((0..W::LANES).map(|lane| value.lane(lane)).collect()),
            reason => Self::Failed(Outcome::failed(reason)),
        }
    }
}

/// Tries to do some runs side by side. It counts up the samples of theirs that the sink has.
type Attempt<'a> = &'a (dyn Fn(&[usize], &mut usize) -> Result<Vec<Outcome>, Parted> + Sync);

/// A job's runs, and two ways to do them. Nothing here depends on the core or the word.
struct Schedule<'a> {
    lanes: usize,
    together: Attempt<'a>,
    alone: Attempt<'a>,
}

impl Schedule<'_> {
    fn all(&self, job: &Job, recording: Option<&Recording>) -> Vec<Outcome> {
        let mut order: Vec<usize> = (0..job.runs).collect();
        if let Some(recording) = recording {
            order.sort_by_key(|&run| recording.sink.set_of(run));
        }
        let mut done = share(order.chunks(self.lanes).collect(), job.threads, &|runs| self.group(runs, 0));
        done.sort_by_key(|(run, _)| *run);
        done.into_iter().map(|(_, outcome)| outcome).collect()
    }

    /// Does runs whose first `delivered` samples the sink already has.
    fn group(&self, runs: &[usize], mut delivered: usize) -> Vec<(usize, Outcome)> {
        if (2..FEWEST_LANES).contains(&runs.len()) {
            return runs.chunks(1).flat_map(|run| self.group(run, delivered)).collect();
        }
        let attempt = if runs.len() == 1 { self.alone } else { self.together };
        match attempt(runs, &mut delivered) {
            Ok(outcomes) => runs.iter().copied().zip(outcomes).collect(),
            Err(Parted::By(values)) => {
                let mut sides: Vec<(u32, usize)> = values.into_iter().zip(runs.iter().copied()).collect();
                sides.sort_by_key(|(value, _)| *value);
                let again = |side: &[(u32, usize)]| {
                    self.group(&side.iter().map(|(_, run)| *run).collect::<Vec<_>>(), delivered)
                };
                sides.chunk_by(|a, b| a.0 == b.0).flat_map(again).collect()
            }
            Err(Parted::Failed(outcome)) => runs.iter().map(|&run| (run, outcome.clone())).collect(),
        }
    }
}

impl<C: Core> WithWord for Batch<'_, C> {
    type Output = Vec<Outcome>;

    fn call<W: Word>(self) -> Vec<Outcome> {
        let schedule = Schedule {
            lanes: W::LANES,
            together: &|runs, delivered| self.attempt::<W>(runs, delivered).map_err(Parted::of),
            alone: &|runs, delivered| {
                self.attempt::<One>(runs, delivered).map_err(|reason| Parted::Failed(Outcome::failed(reason)))
            },
        };
        schedule.all(self.job, self.recording)
    }
}

impl<C: Core> Batch<'_, C> {
    #[inline(never)]
    fn attempt<W: Word>(&self, runs: &[usize], delivered: &mut usize) -> Progress<W::Plain, Vec<Outcome>> {
        let limit = self.job.last_cycle(self.origin);
        let mut m = self.job.begin::<C, W::Plain>(self.code, self.origin, runs)?;
        if let Some(recording) = self.recording {
            m = recording.record::<C, W>(m, self.code, limit, runs, delivered)?;
        }
        if self.recording.is_none_or(|recording| recording.finish) {
            m.finish(self.code, limit)?;
        }
        Ok(self.job.outcomes(&m, runs.len()))
    }
}
