//! Everything of the simulator that is not an instruction set: memory, the serial line, the leakage model,
//! and the jobs that run on a [`Core`].

mod aligned;
mod audit;
mod chip;
mod code;
mod engine;
mod flow;
mod inject;
mod isa;
mod job;
mod live;
mod lockstep;
mod mac;
mod memory;
mod pins;
mod power;
mod ram;
mod record;
mod run;
mod state;
mod stop;
mod unmodelled;
mod walk;

pub use audit::{Audit, AuditPlan, Dependence};
pub use chip::{Chip, More};
pub use code::Stretch;
pub use engine::{Simulator, load};
pub use flow::{Chart, Flow, Line};
pub use inject::{Glitch, Injection};
pub use isa::Core;
pub use job::{Job, Outcome, Rows, Start};
pub use lanes::Word;
pub use live::Live;
pub use power::channel::Probe;
pub use power::{Class, Model, Observer, Quiet, Term};
pub use record::{Recording, Sink};
pub use state::Machine;
pub use stop::{Failure, Kind, Step, Stop};
pub use walk::{Halt, Met, Site, Spot, Trail, Walk};
