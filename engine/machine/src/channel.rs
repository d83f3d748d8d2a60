//! From a level for each cycle to the samples that a scope would give: tail, pulse, jitter and noise.

use lanes::gaussian::BLOCK;

use crate::aligned::Samples;
use crate::noise::{Noise, Scratch};
use crate::{Class, Model, Recording};

/// Cycles in a tile: enough to share the cost of handing it over, and few enough for the second-level cache.
pub(crate) const TILE: usize = 1024;
/// How many earlier cycles the tail reaches.
pub(crate) const HISTORY: usize = 2;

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

    pub(crate) fn idle_level(&self) -> i16 {
        self.model.levels[Class::Stall as usize]
    }

    fn idle_sample(&self) -> i16 {
        self.tail.iter().fold(0, |sum, tap| sum.wrapping_add(tap.wrapping_mul(self.idle_level())))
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
            noise: Noise::new(runs.get(lane).map_or(&[], |&run| recording.seeds.row(run))),
            pending: Samples::new(TILE + BLOCK, 0),
            count: 0,
        };
        let channels = (0..lanes).map(channel).collect();
        Self { recording, runs, channels, scratch: Scratch::default(), cycle: 0, sample: 0, delivered }
    }

    /// Takes up to [`TILE`] cycles, after the [`HISTORY`] before them, each with a level for every lane.
    /// It overwrites all but the last [`HISTORY`].
    pub fn push(&mut self, tile: &mut [i16]) {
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
        let total = probe.samples(self.recording.cycles);
        while self.sample < total {
            let count = (total - self.sample).next_multiple_of(BLOCK).min(TILE);
            for channel in &mut self.channels[..self.runs.len()] {
                channel.extend(count.saturating_sub(channel.count)).fill(probe.idle_sample());
            }
            self.deliver(count);
        }
    }

    #[inline(always)]
    fn shape(&mut self, tile: &mut [i16]) {
        let Recording { probe, level, .. } = self.recording;
        let lanes = self.channels.len();
        let length = tile.len() - HISTORY * lanes;
        add_tail(tile, lanes, probe.tail);
        let cycles = length / lanes;
        let mut rows: Vec<&mut [i16]> =
            self.channels.iter_mut().map(|channel| channel.extend(cycles)).collect();
        lanes::transpose(*level, &tile[..length], &mut rows);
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
                    channel.noise.add(*level, &mut channel.pending[..count], probe.sigma, &mut self.scratch);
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

/// Puts each cycle's sample where the level of the cycle [`HISTORY`] before it was.
#[inline(always)]
fn add_tail(tile: &mut [i16], lanes: usize, [now, next, later]: [i16; 3]) {
    let length = tile.len() - HISTORY * lanes;
    let sample = |level: i16, last: i16, earlier: i16| {
        level
            .wrapping_mul(now)
            .wrapping_add(last.wrapping_mul(next))
            .wrapping_add(earlier.wrapping_mul(later))
    };
    let whole = length - length % BLOCK;
    for at in (0..whole).step_by(BLOCK) {
        let block =
            |cycle: usize| *tile[at + cycle * lanes..].first_chunk::<BLOCK>().expect("inside the tile");
        let (mut earlier, last, levels) = (block(0), block(1), block(2));
        for i in 0..BLOCK {
            earlier[i] = sample(levels[i], last[i], earlier[i]);
        }
        tile[at..][..BLOCK].copy_from_slice(&earlier);
    }
    for at in whole..length {
        tile[at] = sample(tile[at + 2 * lanes], tile[at + lanes], tile[at]);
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
                self.extend(pause).fill(probe.idle_sample());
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
