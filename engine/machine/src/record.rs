//! Records the cycles of a window, a tile of time at a go.

use std::ops::Range;

use lanes::Level;

use crate::power::Buses;
use crate::power::channel::{Channels, TILE};
use crate::power::log::{Logged, STRIDE};
use crate::power::shaper::{DELAY, FixedPoint, Shaper};
use crate::power::tally::{HISTORY, SmallWeights, Tallied, Tally};
use crate::run::{Code, NO_BREAKPOINT, Pause, Progress};
use crate::{Class, Core, Machine, Probe, Rows, Word};

/// More cycles than an instruction and a response take together. Leakage starts this early, so that the buses
/// are warm.
const MARGIN: usize = 256;

/// Where samples go. It is called from several threads.
pub trait Sink: Sync {
    /// Takes the samples of `runs` from `first` on, in rows of one length.
    fn take(&self, runs: &[usize], first: usize, rows: &[&[i16]]);

    /// Runs of one set are put side by side where possible.
    fn set_of(&self, _run: usize) -> u8 {
        0
    }
}

pub struct Recording<'a> {
    pub probe: &'a Probe,
    /// The window starts `skip` cycles after the trigger rises, and lasts `cycles`.
    /// Once the trigger has fallen, the rest of it is filled with an idle chip.
    pub skip: u64,
    pub cycles: u64,
    /// 32 bytes for each run's noise and jitter.
    pub seeds: Rows<'a>,
    /// Whether to go on after the window.
    pub finish: bool,
    pub sink: &'a dyn Sink,
    pub level: Level,
}

impl<C: Core, W: Word> Machine<C, W> {
    /// Runs until the trigger is high, and gives the cycle at which it rose.
    pub(crate) fn await_trigger(&mut self, code: &Code<C>, limit: u64) -> Progress<W, Option<u64>> {
        while self.trigger.high_since.is_none() {
            if self.advance_within(code, u64::MAX, NO_BREAKPOINT, limit)? == Pause::Done {
                break;
            }
        }
        Ok(self.trigger.high_since)
    }
}

impl Recording<'_> {
    /// Records with the word `W`. Only the work that counts bits needs more than its plain form.
    pub(crate) fn record<C: Core, W: Word>(
        &self,
        mut m: Machine<C, W::Plain>,
        code: &Code<C>,
        limit: u64,
        runs: &[usize],
        delivered: &mut usize,
    ) -> Progress<W::Plain, Machine<C, W::Plain>> {
        let mut channels = Channels::new(self, runs, W::LANES, delivered);
        if let Some(rise) = m.await_trigger(code, limit)? {
            let first = rise.saturating_add(self.skip);
            let pause = m.advance_within(code, first.saturating_sub(MARGIN as u64), NO_BREAKPOINT, limit)?;
            let cycles = first..first.saturating_add(self.cycles);
            let window = Window { code, limit, cycles, pause, level: self.level, channels: &mut channels };
            let model = &self.probe.model;
            let weights = if m.mac.register.is_empty() { &model.plain } else { &model.extended };
            m = match weights.small {
                Some(model) => window.tally::<W>(&m, model).map_err(|reason| reason.map(W::plain))?,
                None => window.log::<W>(&m, &weights.fixed_point)?,
            };
        }
        channels.close();
        Ok(m)
    }
}

/// The recording of a machine that has come close to its window.
struct Window<'a, 'b, C: Core> {
    code: &'a Code<C>,
    limit: u64,
    cycles: Range<u64>,
    /// Why the machine last paused. It goes on only after a deadline.
    pause: Pause,
    level: Level,
    channels: &'a mut Channels<'b>,
}

impl<C: Core> Window<'_, '_, C> {
    /// The part within the window of a tile that has `count` cycles from `start` on.
    fn within(&self, start: i128, count: usize, lanes: usize) -> Range<usize> {
        let place = |cycle: u64| (i128::from(cycle) - start).clamp(0, count as i128) as usize * lanes;
        place(self.cycles.start)..place(self.cycles.end)
    }

    fn tally<W: Word>(
        mut self,
        m: &Machine<C, W::Plain>,
        model: SmallWeights,
    ) -> Progress<W, Machine<C, W::Plain>> {
        let mut m = m.map::<W, Tallied>(W::from_plain);
        m.buses = Tally::new(model, TILE + MARGIN);
        // The cycle that follows the tile's history.
        let (mut start, end) = (m.cycles, self.cycles.end);
        let mut over = false;
        while !over {
            if self.pause == Pause::Deadline {
                self.pause =
                    m.advance_within(self.code, end.min(start + TILE as u64), NO_BREAKPOINT, self.limit)?;
            }
            let taken = TILE.min((m.cycles - start) as usize);
            over = (self.pause != Pause::Deadline || m.cycles >= end) && start + taken as u64 == m.cycles;
            let (part, Tally { tile, filled, .. }) =
                (self.within(start.into(), taken, W::LANES), &mut m.buses);
            self.level.run(
                #[inline(always)]
                || model.respond(&mut tile[part.start..part.end + HISTORY * W::LANES], W::LANES),
            );
            self.channels.push(&tile[part]);
            tile.copy_within(taken * W::LANES..*filled, 0);
            *filled -= taken * W::LANES;
            start += taken as u64;
        }
        Ok(m.map(W::plain))
    }

    fn log<W: Word>(
        mut self,
        m: &Machine<C, W::Plain>,
        model: &FixedPoint,
    ) -> Progress<W::Plain, Machine<C, W::Plain>> {
        let mut m = m.snapshot::<Logged>();
        let mut shaper = Shaper::<W>::new(model, TILE + MARGIN);
        // The cycle of the tile's first sample.
        let mut start = i128::from(m.cycles) - DELAY as i128;
        let end = self.cycles.end.saturating_add(DELAY as u64);
        let mut over = false;
        while !over {
            over = self.pause != Pause::Deadline || m.cycles >= end;
            if over {
                m.buses.idle(Class::Stall, DELAY as u32);
            } else {
                let deadline = end.min(m.cycles + STRIDE as u64);
                self.pause = m.advance_within(self.code, deadline, NO_BREAKPOINT, self.limit)?;
            }
            shaper.take(&mut m.buses);
            if over || shaper.filled >= TILE * W::LANES {
                let taken = if over { shaper.filled / W::LANES } else { TILE };
                self.channels.push(&shaper.tile[self.within(start, taken, W::LANES)]);
                shaper.tile.copy_within(taken * W::LANES..shaper.filled, 0);
                shaper.filled -= taken * W::LANES;
                start += taken as i128;
            }
        }
        Ok(m.snapshot())
    }
}
