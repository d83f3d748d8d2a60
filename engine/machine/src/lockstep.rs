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
pub(crate) fn share<T: Send, R: Send>(
    items: Vec<T>,
    threads: usize,
    work: impl Fn(T) -> Vec<R> + Sync,
) -> Vec<R> {
    let others = threads.min(items.len()).saturating_sub(1);
    let queue = Mutex::new(items.into_iter());
    let next = || queue.lock().expect("taking an item cannot panic").next();
    let drain = || std::iter::from_fn(next).flat_map(&work).collect::<Vec<R>>();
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

impl<C: Core> WithWord for Batch<'_, C> {
    type Output = Vec<Outcome>;

    fn call<W: Word>(self) -> Vec<Outcome> {
        let mut order: Vec<usize> = (0..self.job.runs).collect();
        if let Some(recording) = self.recording {
            order.sort_by_key(|&run| recording.sink.set_of(run));
        }
        let groups = order.chunks(W::LANES).collect();
        let mut done = share(groups, self.job.threads, |runs| self.group::<W>(runs, 0));
        done.sort_by_key(|(run, _)| *run);
        done.into_iter().map(|(_, outcome)| outcome).collect()
    }
}

impl<C: Core> Batch<'_, C> {
    /// Does runs whose first `delivered` samples the sink already has.
    fn group<W: Word>(&self, runs: &[usize], mut delivered: usize) -> Vec<(usize, Outcome)> {
        if runs.len() < FEWEST_LANES {
            let alone = |run| match self.attempt::<One>(&[run], &mut delivered.clone()) {
                Ok(mut outcomes) => outcomes.remove(0),
                Err(reason) => Outcome::failed(reason),
            };
            return runs.iter().map(|&run| (run, alone(run))).collect();
        }
        match self.attempt::<W>(runs, &mut delivered) {
            Ok(outcomes) => runs.iter().copied().zip(outcomes).collect(),
            Err(Reason::Diverged(value)) => {
                let mut sides: Vec<(u32, usize)> =
                    runs.iter().enumerate().map(|(i, &run)| (value.lane(i), run)).collect();
                sides.sort_by_key(|(value, _)| *value);
                let again = |side: &[(u32, usize)]| {
                    self.group::<W>(&side.iter().map(|(_, run)| *run).collect::<Vec<_>>(), delivered)
                };
                sides.chunk_by(|a, b| a.0 == b.0).flat_map(again).collect()
            }
            Err(reason) => runs.iter().map(|&run| (run, Outcome::failed(reason.clone()))).collect(),
        }
    }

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
