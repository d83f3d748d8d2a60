//! The peripherals of a chip that we do not have. Writes to them are ignored and noted, and reads fail.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::stop::Reason;
use crate::{Core, Dependence, Kind, Machine, Observer, Step, Word};

/// Firmware that writes to more places than this is running wild.
const MOST_WRITES: usize = 1 << 16;

/// Each write as the address of its instruction, and that of the register.
type Writes = BTreeSet<(u32, u32)>;

#[derive(Clone)]
pub(crate) struct Unmodelled {
    space: Arc<[Range<u32>]>,
    /// All snapshots of a machine share these.
    writes: Arc<Mutex<Writes>>,
    /// Whether only the writes that are noted already are ignored. Any other is then a stray one.
    is_closed: bool,
}

impl Unmodelled {
    pub fn new(space: &[Range<u32>]) -> Self {
        Self { space: space.into(), writes: Arc::default(), is_closed: false }
    }

    /// Whether the image is for a board other than the simulated one.
    pub fn is_in_use(&self) -> bool {
        !self.space.is_empty()
    }

    pub fn writes(&self) -> MutexGuard<'_, Writes> {
        self.writes.lock().expect("noting a write cannot panic")
    }

    /// The same space, with notes of its own.
    pub fn apart(&self) -> Self {
        Self::new(&self.space)
    }

    pub fn closed(self) -> Self {
        Self { is_closed: true, ..self }
    }

    fn ignores(&self, write: (u32, u32)) -> bool {
        let mut writes = self.writes();
        writes.contains(&write) || (!self.is_closed && writes.len() < MOST_WRITES && writes.insert(write))
    }
}

impl<C: Core, W: Word, O: Observer> Machine<C, W, O> {
    /// A load from an address that is neither RAM nor flash.
    #[inline(always)]
    pub(crate) fn read_peripheral(&mut self, address: u32, size: u32) -> Step<W> {
        let read = C::read_io(self, address, size);
        if read.is_err() && self.is_unanswered(address) {
            let message = format_args!("a read of {address:#x}, a peripheral that is not simulated");
            return Err(self.fail(Kind::Unmapped, message));
        }
        read
    }

    /// A store to such an address.
    #[inline(always)]
    pub(crate) fn write_peripheral(&mut self, address: u32, size: u32, value: W) -> Step {
        let before = self.times_found(Dependence::Peripheral);
        let written = C::write_io(self, address, size, value);
        if written.is_ok() || !self.is_unanswered(address) {
            return written;
        }
        if self.times_found(Dependence::Peripheral) == before {
            self.depends(value, Dependence::Peripheral);
        }
        // What a forced path writes is not the firmware's doing, so it is not noted.
        let is_forced = W::TAINTED && self.log.excuses > 0;
        if !is_forced && !self.unmodelled.ignores((self.at, address)) {
            return written;
        }
        self.reason = None;
        Ok(())
    }

    /// Whether an access has just failed for want of a peripheral that is modelled and set up.
    #[cold]
    fn is_unanswered(&self, address: u32) -> bool {
        let Some(Reason::Failed(failure)) = &self.reason else { return false };
        matches!(failure.kind, Kind::Unmapped | Kind::Peripheral)
            && self.unmodelled.space.iter().any(|range| range.contains(&address))
    }

    #[inline(always)]
    fn times_found(&self, dependence: Dependence) -> Option<u64> {
        if W::TAINTED { self.log.findings.get(&(self.at, dependence)).copied() } else { None }
    }
}
