//! The calls that are open, as a walk sees them come and go.

use crate::flow::Chart;

/// Code that calls without ever returning would otherwise fill the host's memory.
const MOST_FRAMES: usize = 256;
/// An odd number with well-mixed bits, from the golden ratio.
pub(super) const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Clone, Copy)]
struct Frame {
    call: u32,
    /// A tail call has none, and ends with the frame below it. Nor has a call to the helper of a `switch`.
    returns_to: Option<u32>,
    context: u64,
}

#[derive(Clone, Default)]
pub(super) struct Calls(Vec<Frame>);

impl Calls {
    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// A hash of the open calls, which is the same in every walk. It is 0 in the function that was entered.
    pub fn context(&self) -> u64 {
        self.0.last().map_or(0, |frame| frame.context)
    }

    /// The address of each open call, innermost first.
    pub fn stack(&self) -> Vec<u32> {
        self.0.iter().rev().map(|frame| frame.call).collect()
    }

    pub fn push(&mut self, call: u32, returns_to: Option<u32>) {
        // Recursion makes no further contexts, so that their number stays small.
        let context = match self.0.iter().find(|frame| frame.call == call) {
            Some(frame) => frame.context,
            None => (self.context().rotate_left(29) ^ u64::from(call) ^ 1).wrapping_mul(MIXER),
        };
        if self.0.len() < MOST_FRAMES {
            self.0.push(Frame { call, returns_to, context });
        }
    }

    /// Ends the call that returns to `target`, and any within it. It is false if there is none.
    pub fn return_to(&mut self, target: u32) -> bool {
        let found = self.0.iter().rposition(|frame| frame.returns_to == Some(target));
        found.inspect(|&depth| self.0.truncate(depth)).is_some()
    }

    /// A jump to another function's start is a tail call. One into the caller ends a helper of a `switch`.
    pub fn jump(&mut self, from: u32, target: u32, chart: &Chart) {
        let function = chart.function(target);
        if function.is_none() || function == chart.function(from) {
            return;
        }
        if function == Some(target) {
            self.push(from, None);
        } else if self.0.last().is_some_and(|frame| chart.function(frame.call) == function) {
            self.0.pop();
        }
    }
}
