//! Where each instruction can send execution, as far as its encoding tells.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::Core;
use crate::code::{Code, Stretch};

/// What follows an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// This address or the next instruction, as a condition decides. A skip is such a branch too.
    Branch(u32),
    /// The next instruction, which is the first of so many that a condition governs: an IT block.
    Guard(u32),
    Jump(u32),
    Call(u32),
    ComputedJump,
    ComputedCall,
    Return,
    /// Nothing, because the instruction fails.
    Stop,
}

impl Flow {
    pub const NAMES: [&str; 9] =
        ["next", "branch", "guard", "jump", "call", "computed jump", "computed call", "return", "stop"];

    /// Its index in [`Flow::NAMES`], and its operand.
    pub fn numbers(self) -> [u32; 2] {
        match self {
            Self::Next => [0, 0],
            Self::Branch(target) => [1, target],
            Self::Guard(count) => [2, count],
            Self::Jump(target) => [3, target],
            Self::Call(target) => [4, target],
            Self::ComputedJump => [5, 0],
            Self::ComputedCall => [6, 0],
            Self::Return => [7, 0],
            Self::Stop => [8, 0],
        }
    }
}

#[derive(Clone, Copy)]
pub struct Line {
    pub flow: Flow,
    /// The instruction's length in bytes.
    pub length: u32,
    /// The first instruction from here on whose flow is not [`Flow::Next`].
    pub end: u32,
}

/// The flow at every even address of the code, and the extents of the functions.
pub struct Chart {
    pub stretches: Vec<Stretch<Line>>,
    /// In the order of their addresses.
    functions: Vec<Range<u32>>,
    /// Where data starts among the code. A call that stands before it does not return there.
    pub(crate) tables: BTreeSet<u32>,
}

impl Chart {
    pub(crate) fn new<C: Core>(
        code: &Code<C>,
        mut functions: Vec<Range<u32>>,
        tables: BTreeSet<u32>,
    ) -> Self {
        functions.sort_by_key(|function| function.start);
        Self { stretches: code.stretches.iter().map(Self::lines::<C>).collect(), functions, tables }
    }

    fn lines<C: Core>(code: &Stretch<C::Op>) -> Stretch<Line> {
        let mut lines = vec![Line { flow: Flow::Stop, length: 2, end: 0 }; code.entries.len()];
        for (i, op) in code.entries.iter().enumerate().rev() {
            let address = code.start + 2 * i as u32;
            let (flow, length) = C::flow(op, address);
            lines[i] = match (flow, lines.get(i + length as usize / 2)) {
                (Flow::Next, Some(next)) => Line { flow, length, end: next.end },
                (Flow::Next, None) => Line { flow: Flow::Stop, length, end: address },
                _ => Line { flow, length, end: address },
            };
        }
        Stretch { start: code.start, entries: lines }
    }

    pub(crate) fn at(&self, address: u32) -> Option<Line> {
        Stretch::holding(&self.stretches, address)?.at(address).copied()
    }

    /// The start of the function that holds `address`.
    pub(crate) fn function(&self, address: u32) -> Option<u32> {
        let after = self.functions.partition_point(|function| function.start <= address);
        self.functions[..after].last().filter(|it| it.contains(&address)).map(|it| it.start)
    }
}
