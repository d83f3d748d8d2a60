//! The Cortex-M0, M0+ and M4 cores, and the STM32 peripherals that the firmware uses.

pub mod decode;
pub mod dsp;
pub mod op;
pub mod timing;
