//! The cores that a chip may name.

use machine::{Chip, Simulator};

type Segments = [(u32, Vec<u8>)];

pub fn load(chip: &Chip, flash: &Segments, ram: &Segments) -> Result<Box<dyn Simulator>, String> {
    match chip.core.as_str() {
        "msp430x" => msp430::load(chip, flash, ram),
        name if name.starts_with("arm") => thumb::load(chip, flash, ram),
        name if name.starts_with("avr") => avr::load(chip, flash, ram),
        other => Err(format!("there is no model of the core {other:?}")),
    }
}
