//! From what the buses carry to the samples of a trace.
//!
//! A core drives its buses through an [`Observer`]. The [`log`] observer notes the values, and [`shaper`] makes
//! samples of them under any [`Model`]. The [`tally`] observer is a short cut for models of small whole numbers,
//! and gives the same samples. [`channel`] then adds the pulses, the jitter and the noise.

pub(crate) mod channel;
mod correlated;
pub(crate) mod log;
mod model;
mod noise;
mod observer;
pub(crate) mod shaper;
pub(crate) mod tally;

pub use model::{Class, Model, Term};
pub use observer::{Buses, Observer, Quiet};
