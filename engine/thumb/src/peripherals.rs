//! The way from a load or a store to the peripherals of a chip, and from those to the scope's wires.

use machine::{Chip, Dependence, Kind, Observer, Step, Word};

use crate::cortex::Cpu;
use crate::decode::Architecture;
use crate::sam4s::Sam4s;
use crate::stm32::Stm32;

/// Why an access fails.
pub enum Fault {
    Unmapped,
    Misuse(String),
}

pub fn require(condition: bool, message: impl FnOnce() -> String) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(Fault::Misuse(message())) }
}

/// The whole register that a load reads from.
pub enum Reading {
    Word(u32),
    /// The UART's status, and the bit that is added to it while a byte waits.
    Status {
        idle: u32,
        received: u32,
    },
    /// The next byte from the serial line.
    Byte,
}

/// The registers of one family of chips.
pub trait Board {
    fn read(&self, address: u32, size: u32) -> Result<Reading, Fault>;
    /// Whether a write here puts a byte on the serial line. Any other is a setting.
    fn sends(&self, address: u32, size: u32) -> Result<bool, Fault>;
    fn write(&mut self, address: u32, size: u32, value: u32) -> Result<(), Fault>;
    fn trigger_is_high(&self) -> bool;
}

#[derive(Clone)]
pub enum Peripherals {
    Stm32(Stm32),
    Sam4s(Sam4s),
}

impl Peripherals {
    pub fn new(chip: &Chip, architecture: Architecture) -> Result<Self, String> {
        match chip.peripherals.as_str() {
            "sam4s" => Sam4s::new(chip.trigger_pin).map(Self::Sam4s),
            _ => Stm32::new(chip, architecture).map(Self::Stm32),
        }
    }

    /// Turns the FPU on, if the chip has one.
    pub fn enable_fpu(&mut self) {
        if let Self::Stm32(chip) = self {
            chip.enable_fpu();
        }
    }

    /// Why an instruction of the FPU would fault, if it would.
    #[inline(always)]
    pub fn fpu_problem(&self) -> Option<&'static str> {
        match self {
            Self::Stm32(chip) => (!chip.fpu_is_on()).then_some("the FPU is used before CPACR turns it on"),
            Self::Sam4s(_) => Some("the FPU is used, and the SAM4S has none"),
        }
    }

    fn board(&mut self) -> &mut dyn Board {
        match self {
            Self::Stm32(chip) => chip,
            Self::Sam4s(chip) => chip,
        }
    }
}

#[inline(always)]
fn or_stop<T, W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    result: Result<T, Fault>,
    access: &str,
    address: u32,
) -> Step<T> {
    result.map_err(|fault| match fault {
        Fault::Unmapped => m.unmapped(access, address),
        Fault::Misuse(message) => m.fail(Kind::Peripheral, format_args!("{message}")),
    })
}

#[inline(always)]
pub fn read<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, size: u32) -> Step<W> {
    let reading = m.control.peripherals.board().read(address, size);
    let word = match or_stop(m, reading, "read", address)? {
        Reading::Word(value) => W::splat(value),
        Reading::Status { idle, received } => W::splat(if m.uart_poll() { idle | received } else { idle }),
        Reading::Byte => m.uart_read(),
    };
    Ok(word >> (8 * (address % 4)))
}

#[inline(always)]
pub fn write<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, size: u32, value: W) -> Step {
    let sends = m.control.peripherals.board().sends(address, size);
    if or_stop(m, sends, "write", address)? {
        m.uart_write(value);
        return Ok(());
    }
    let value = m.uniform(value, Dependence::Peripheral)?;
    let board = m.control.peripherals.board();
    let (written, is_high) = (board.write(address, size, value), board.trigger_is_high());
    m.drive_trigger(is_high);
    or_stop(m, written, "write", address)
}
