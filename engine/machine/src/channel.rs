//! From a level for each cycle to the samples that a scope would give: tail, pulse, jitter and noise.

use crate::noise::{BLOCK, Noise};
use crate::{Class, Model, Recording};

/// Cycles in a tile. A tile and its rows stay in the first-level cache.
pub(crate) const TILE: usize = 256;
/// Each row starts with the cycles before the tile, which the tail needs; a whole vector keeps it aligned.
const LEAD: usize = 32;
const STRIDE: usize = LEAD + TILE;

pub struct Probe {
    pub model: Model,
    /// What a cycle's level adds to that cycle and to the two after it.
    pub tail: [i16; 3],
    /// The height of each sample within a cycle, in 256ths. Empty for one sample a cycle.
    pub pulse: Vec<i16>,
    /// The standard deviation of the noise.
    pub sigma: f32,
    /// The longest pause, in samples, that precedes each stretch of `jitter_period` cycles.
    pub jitter: f64,
    pub jitter_period: u64,
}

impl Probe {
    /// The length of a trace. It has room for the longest pauses, so that jitter never pushes a cycle out.
    pub fn samples(&self, cycles: u64) -> usize {
        let pauses = cycles.div_ceil(self.jitter_period) * self.jitter.ceil() as u64;
        (cycles * self.pulse.len().max(1) as u64 + pauses) as usize
    }

    fn idle_level(&self) -> i16 {
        self.model.levels[Class::Stall as usize]
    }

    fn idle_sample(&self) -> i16 {
        self.tail.iter().fold(0, |sum, tap| sum.wrapping_add(tap.wrapping_mul(self.idle_level())))
    }
}

struct Channel {
    noise: Noise,
    /// Samples that have no noise yet.
    pending: Vec<i16>,
}

/// The traces of the runs in one machine.
pub(crate) struct Channels<'a> {
    recording: &'a Recording<'a>,
    runs: &'a [usize],
    lanes: usize,
    channels: Vec<Channel>,
    rows: Vec<i16>,
    cycle: u64,
    sample: usize,
    delivered: &'a mut usize,
}

impl<'a> Channels<'a> {
    pub fn new(recording: &'a Recording, runs: &'a [usize], lanes: usize, delivered: &'a mut usize) -> Self {
        let channel = |&run| Channel { noise: Noise::new(recording.seeds.row(run)), pending: Vec::new() };
        let rows = vec![recording.probe.idle_level(); lanes * STRIDE];
        let channels = runs.iter().map(channel).collect();
        Self { recording, runs, lanes, channels, rows, cycle: 0, sample: 0, delivered }
    }

    /// Takes up to [`TILE`] cycles, each with a level for every lane.
    pub fn push(&mut self, tile: &[i16]) {
        self.recording.level.run(
            #[inline(always)]
            || self.shape(tile),
        );
        let ready = self.channels.iter().map(|channel| channel.pending.len()).min().unwrap_or(0);
        self.deliver(ready - ready % BLOCK);
    }

    /// Fills the traces up with an idle chip.
    pub fn close(mut self) {
        let probe = self.recording.probe;
        let total = probe.samples(self.recording.cycles);
        while self.sample < total {
            let count = (total - self.sample).next_multiple_of(BLOCK).min(TILE);
            for channel in &mut self.channels {
                channel.pending.resize(channel.pending.len().max(count), probe.idle_sample());
            }
            self.deliver(count);
        }
    }

    #[inline(always)]
    fn shape(&mut self, tile: &[i16]) {
        let probe = self.recording.probe;
        let cycles = tile.len() / self.lanes;
        lanes::transpose(tile, self.lanes, &mut self.rows[LEAD..], STRIDE);
        let [now, next, later] = probe.tail;
        for (channel, row) in self.channels.iter_mut().zip(self.rows.chunks_mut(STRIDE)) {
            let before = channel.pending.len();
            channel.pending.resize(before + cycles, 0);
            let (levels, last, earlier) =
                (&row[LEAD..][..cycles], &row[LEAD - 1..][..cycles], &row[LEAD - 2..][..cycles]);
            for (i, sample) in channel.pending[before..][..cycles].iter_mut().enumerate() {
                let tail = last[i].wrapping_mul(next).wrapping_add(earlier[i].wrapping_mul(later));
                *sample = levels[i].wrapping_mul(now).wrapping_add(tail);
            }
            row.copy_within(LEAD + cycles - 2..LEAD + cycles, LEAD - 2);
            if probe.jitter > 0.0 || !probe.pulse.is_empty() {
                channel.stretch(before, self.cycle, probe);
            }
        }
        self.cycle += cycles as u64;
    }

    /// Adds noise to the next `count` samples, a multiple of [`BLOCK`], and hands them over.
    fn deliver(&mut self, count: usize) {
        let Recording { probe, level, sink, cycles, .. } = self.recording;
        level.run(
            #[inline(always)]
            || {
                for channel in &mut self.channels {
                    channel.noise.add(&mut channel.pending[..count], probe.sigma);
                }
            },
        );
        let first = self.sample.max(*self.delivered);
        let end = (self.sample + count).min(probe.samples(*cycles));
        if first < end {
            let new = first - self.sample..end - self.sample;
            let rows: Vec<&[i16]> =
                self.channels.iter().map(|channel| &channel.pending[new.clone()]).collect();
            sink.take(self.runs, first, &rows);
            *self.delivered = end;
        }
        for channel in &mut self.channels {
            channel.pending.drain(..count);
        }
        self.sample += count;
    }
}

impl Channel {
    /// Replaces the cycles from `pending[from]` on by their pulses, with the pauses between them.
    fn stretch(&mut self, from: usize, first_cycle: u64, probe: &Probe) {
        let mut next_pause = first_cycle.next_multiple_of(probe.jitter_period);
        for (cycle, height) in (first_cycle..).zip(self.pending.split_off(from)) {
            if cycle == next_pause {
                let pause = (self.noise.uniform() * (probe.jitter + 1.0)) as usize;
                self.pending.extend(std::iter::repeat_n(probe.idle_sample(), pause));
                next_pause += probe.jitter_period;
            }
            if probe.pulse.is_empty() {
                self.pending.push(height);
            }
            self.pending
                .extend(probe.pulse.iter().map(|&part| (i32::from(height) * i32::from(part) / 256) as i16));
        }
    }
}
