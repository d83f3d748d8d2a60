//! What a walk has passed.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasherDefault, Hasher};

use super::calls::{Calls, MIXER};
use crate::Dependence;

/// A site notes the cycles of its first executions, up to this one, and then of each power of two.
const FIRST_EXECUTIONS: u64 = 4;

/// An instruction in one chain of calls: the context, and the address.
pub type Spot = (u64, u32);

/// A block of instructions without a branch, by the instruction that ends it.
#[derive(Clone, Default)]
pub struct Site {
    pub spot: Spot,
    /// The lowest address at which the block was entered.
    pub start: u32,
    /// Where it went, if its last instruction has a choice. For a guard, 1 says that the condition held.
    pub ways: Vec<u32>,
    /// Whether marked data ever made that choice.
    pub marked: bool,
    /// The cycles at which some of the choices were made, the last among them.
    pub cycles: Vec<u64>,
    choices: u64,
}

impl Site {
    pub(super) fn went(&mut self, way: Option<u32>, marked: bool, cycle: u64) {
        self.ways.extend(way.filter(|way| !self.ways.contains(way)));
        self.marked |= marked;
        if self.choices > FIRST_EXECUTIONS && !self.choices.is_power_of_two() {
            self.cycles.pop();
        }
        self.cycles.push(cycle);
        self.choices += 1;
    }
}

/// How often a finding was met, and the cycle at the end of the block in which it first was.
#[derive(Clone, Copy)]
pub struct Met {
    pub times: u64,
    pub cycle: u64,
}

#[derive(Default)]
pub struct Trail {
    pub sites: Vec<Site>,
    pub findings: BTreeMap<(Spot, Dependence), Met>,
    /// For each access at a marked address, where its first such address was made.
    pub made: BTreeMap<Spot, Spot>,
    /// The calls of each context, innermost first.
    pub stacks: BTreeMap<u64, Vec<u32>>,
    index: HashMap<Spot, usize, BuildHasherDefault<Mixer>>,
}

impl Trail {
    /// Notes a block, and gives its index among the sites.
    pub(super) fn visit(&mut self, spot: Spot, start: u32, calls: &Calls) -> usize {
        let index = *self.index.entry(spot).or_insert_with(|| {
            self.stacks.entry(spot.0).or_insert_with(|| calls.stack());
            self.sites.push(Site { spot, start, ..Site::default() });
            self.sites.len() - 1
        });
        self.sites[index].start = self.sites[index].start.min(start);
        index
    }
}

/// The standard hasher would take longer than most blocks do.
#[derive(Default)]
struct Mixer(u64);

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u32(&mut self, value: u32) {
        self.write_u64(value.into());
    }

    fn write_u64(&mut self, value: u64) {
        self.0 = (self.0 ^ value).wrapping_mul(MIXER).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
