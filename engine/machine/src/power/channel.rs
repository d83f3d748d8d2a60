//! From one clean sample for each cycle to those that a scope would give: pulse, jitter and noise.

use lanes::gaussian::BLOCK;

use super::Model;
use super::noise::{Noise, Scratch};
use crate::Recording;
use crate::aligned::Samples;

/// Cycles in a tile: enough to share the cost of handing it over, and few enough for the second-level cache.
pub(crate) const TILE: usize = 1024;

pub struct Probe {
    pub model: Model,
    /// The height of each sample within a cycle, in 256ths. Empty for one sample a cycle.
    pub pulse: Vec<i16>,
    /// The standard deviation of the noise.
    pub sigma: f32,
    /// The correlation of the noise from one sample to the next.
    pub correlation: f32,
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
}

struct Channel {
    noise: Noise,
    /// The first `count` are samples that have no noise yet.
    pending: Samples,
    count: usize,
}

/// The traces of the runs in one machine.
pub(crate) struct Channels<'a> {
    recording: &'a Recording<'a>,
    runs: &'a [usize],
    /// One for each lane. Those beyond the runs are only somewhere to write.
    channels: Vec<Channel>,
    scratch: Scratch,
    cycle: u64,
    sample: usize,
    delivered: &'a mut usize,
}

impl<'a> Channels<'a> {
    pub fn new(recording: &'a Recording, runs: &'a [usize], lanes: usize, delivered: &'a mut usize) -> Self {
        let channel = |lane| Channel {
            noise: Noise::new(runs.get(lane).map_or(&[], |&run| recording.seeds.row(run)), recording.probe),
            pending: Samples::new(TILE + BLOCK, 0),
            count: 0,
        };
        let channels = (0..lanes).map(channel).collect();
        Self { recording, runs, channels, scratch: Scratch::default(), cycle: 0, sample: 0, delivered }
    }

    /// Takes about a [`TILE`] of cycles, each with a sample for every lane.
    pub fn push(&mut self, tile: &[i16]) {
        self.recording.level.run(
            #[inline(always)]
            || self.shape(tile),
        );
        let ready = self.channels[..self.runs.len()].iter().map(|channel| channel.count).min().unwrap_or(0);
        self.deliver(ready - ready % BLOCK);
    }

    /// Fills the traces up with an idle chip.
    pub fn close(mut self) {
        let probe = self.recording.probe;
        let (total, idle) = (probe.samples(self.recording.cycles), probe.model.idle_sample());
        while self.sample < total {
            let count = (total - self.sample).next_multiple_of(BLOCK).min(TILE);
            for channel in &mut self.channels[..self.runs.len()] {
                channel.extend(count.saturating_sub(channel.count)).fill(idle);
            }
            self.deliver(count);
        }
    }

    #[inline(always)]
    fn shape(&mut self, tile: &[i16]) {
        let Recording { probe, level, .. } = self.recording;
        let lanes = self.channels.len();
        let cycles = tile.len() / lanes;
        let mut rows: Vec<&mut [i16]> =
            self.channels.iter_mut().map(|channel| channel.extend(cycles)).collect();
        lanes::transpose(*level, tile, &mut rows);
        let (used, unused) = self.channels.split_at_mut(self.runs.len());
        unused.iter_mut().for_each(|channel| channel.count = 0);
        if probe.jitter > 0.0 || !probe.pulse.is_empty() {
            used.iter_mut().for_each(|channel| channel.stretch(cycles, self.cycle, probe));
        }
        self.cycle += cycles as u64;
    }

    /// Adds noise to the next `count` samples, a multiple of [`BLOCK`], and hands them over.
    fn deliver(&mut self, count: usize) {
        let Recording { probe, level, sink, cycles, .. } = self.recording;
        let channels = &mut self.channels[..self.runs.len()];
        level.run(
            #[inline(always)]
            || {
                for channel in channels.iter_mut() {
                    channel.noise.add(*level, &mut channel.pending[..count], &mut self.scratch);
                }
            },
        );
        let first = self.sample.max(*self.delivered);
        let end = (self.sample + count).min(probe.samples(*cycles));
        if first < end {
            let new = first - self.sample..end - self.sample;
            let rows: Vec<&[i16]> = channels.iter().map(|channel| &channel.pending[new.clone()]).collect();
            sink.take(self.runs, first, &rows);
            *self.delivered = end;
        }
        for channel in channels {
            if channel.count > count {
                channel.pending.copy_within(count..channel.count, 0);
            }
            channel.count -= count;
        }
        self.sample += count;
    }
}

impl Channel {
    /// Room for more samples.
    #[inline(always)]
    fn extend(&mut self, more: usize) -> &mut [i16] {
        self.count += more;
        self.pending.grow(self.count);
        &mut self.pending[self.count - more..self.count]
    }

    /// Replaces the last `cycles` samples by their pulses, with the pauses between them.
    fn stretch(&mut self, cycles: usize, first_cycle: u64, probe: &Probe) {
        self.count -= cycles;
        let heights = self.pending[self.count..][..cycles].to_vec();
        let (mut rest, mut cycle) = (&heights[..], first_cycle);
        while !rest.is_empty() {
            let into_period = cycle % probe.jitter_period;
            if into_period == 0 {
                let pause = (self.noise.uniform() * (probe.jitter + 1.0)) as usize;
                self.extend(pause).fill(probe.model.idle_sample());
            }
            let (stretch, later) =
                rest.split_at(rest.len().min((probe.jitter_period - into_period) as usize));
            let pulse = if probe.pulse.is_empty() { &[256][..] } else { &probe.pulse };
            for (samples, &height) in
                self.extend(stretch.len() * pulse.len()).chunks_mut(pulse.len()).zip(stretch)
            {
                for (sample, &part) in samples.iter_mut().zip(pulse) {
                    *sample = (i32::from(height) * i32::from(part) / 256) as i16;
                }
            }
            (rest, cycle) = (later, cycle + stretch.len() as u64);
        }
    }
}
