//! Everything of the simulator that is not an instruction set: memory, the serial line, the leakage model,
//! and the jobs that run on a [`Core`].

mod aligned;
mod audit;
mod channel;
mod chip;
mod engine;
mod inject;
mod isa;
mod job;
mod leakage;
mod live;
mod lockstep;
mod memory;
mod noise;
mod pins;
mod ram;
mod record;
mod run;
mod state;
mod stop;

pub use audit::{Audit, AuditPlan, Dependence};
pub use channel::Probe;
pub use chip::Chip;
pub use engine::{Simulator, load};
pub use inject::{Glitch, Injection};
pub use isa::Core;
pub use job::{Job, Outcome, Rows, Start};
pub use lanes::Word;
pub use leakage::{Class, Leaky, Model, Observer, Quiet};
pub use live::Live;
pub use record::{Recording, Sink};
pub use state::Machine;
pub use stop::{Failure, Kind, Step, Stop};
