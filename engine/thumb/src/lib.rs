//! The Cortex-M0, M0+, M3, M4, M23 and M33 cores, and what the firmware uses of an STM32 or a SAM4S.
//!
//! The core stays in privileged thread mode on the main stack. What would raise an exception ends the run.

mod cortex;
mod decode;
mod dsp;
mod execute;
mod flow;
mod instruction;
mod liveness;
mod op;
mod peripherals;
mod sam4s;
mod stm32;
mod timing;

use machine::{Chip, Simulator};

/// Powers a chip on, with these segments (address and bytes) in its flash and in its RAM.
pub fn load(
    chip: &Chip,
    flash: &[(u32, Vec<u8>)],
    ram: &[(u32, Vec<u8>)],
) -> Result<Box<dyn Simulator>, String> {
    machine::load::<cortex::Cortex>(chip, flash, ram)
}
