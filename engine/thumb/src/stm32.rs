//! What the firmware needs of an STM32: the clock controller, GPIO port A and USART1.
//!
//! Silicon ignores an access to a peripheral that has no clock, and a UART that is set up wrongly stays silent.
//! Here each is an error that names the missing step. So is a setting under which the cycle counts would be wrong.

use machine::Chip;

use crate::decode::Architecture;
use crate::peripherals::{Board, Fault, Reading, require};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Register {
    ClockControl,
    ClockConfiguration,
    GpioClocks,
    UartClocks,
    FlashAccess,
    CoprocessorAccess,
    PinModes,
    PinInputs,
    PinOutputs,
    PinSetReset,
    PinFunctions,
    UartControl,
    UartBaud,
    UartStatus,
    UartReceive,
    UartSend,
    /// The F4 has one register for both directions.
    UartData,
    /// One of [`Family::inert`], by its index.
    Inert,
}

use Register::*;

struct Family {
    clocks: u32,
    port: u32,
    uart: u32,
    registers: &'static [(u32, Register)],
    /// Registers that hold what is written, and have no effect that is modelled.
    inert: &'static [u32],
    port_clock_bit: u32,
    uart_clock_bit: u32,
    uart_enable_bit: u32,
    /// The debugger's pins start in their alternate function.
    initial_modes: u32,
}

const CPACR: u32 = 0xE000_ED88;
const BLOCK_BYTES: u32 = 0x400;

/// The F030 and the F303 too.
const F0: Family = Family {
    clocks: 0x4002_1000,
    port: 0x4800_0000,
    uart: 0x4001_3800,
    registers: &[
        (0x4002_1004, ClockConfiguration),
        (0x4002_1014, GpioClocks),
        (0x4002_1018, UartClocks),
        (0x4002_2000, FlashAccess),
        (0x4001_3800, UartControl),
        (0x4001_380C, UartBaud),
        (0x4001_381C, UartStatus),
        (0x4001_3824, UartReceive),
        (0x4001_3828, UartSend),
    ],
    inert: &[
        0x4002_101C, // APB1ENR
        0x4002_1030, // CFGR3
        0x4800_0004, // OTYPER
        0x4800_0008, // OSPEEDR
        0x4800_000C, // PUPDR
        0x4800_0020, // AFRL
        0x4001_3804, // CR2
        0x4001_3808, // CR3
        0x4001_3820, // ICR
    ],
    port_clock_bit: 17,
    uart_clock_bit: 14,
    uart_enable_bit: 0,
    initial_modes: 0x2800_0000,
};

const F4: Family = Family {
    clocks: 0x4002_3800,
    port: 0x4002_0000,
    uart: 0x4001_1000,
    registers: &[
        (0x4002_3808, ClockConfiguration),
        (0x4002_3830, GpioClocks),
        (0x4002_3844, UartClocks),
        (0x4002_3C00, FlashAccess),
        (0x4001_1000, UartStatus),
        (0x4001_1004, UartData),
        (0x4001_1008, UartBaud),
        (0x4001_100C, UartControl),
    ],
    inert: &[
        0x4002_3804, // PLLCFGR
        0x4002_3834, // AHB2ENR
        0x4002_3840, // APB1ENR
        0x4002_0004, // OTYPER
        0x4002_0008, // OSPEEDR
        0x4002_000C, // PUPDR
        0x4002_0020, // AFRL
        0x4001_1010, // CR2
        0x4001_1014, // CR3
    ],
    port_clock_bit: 0,
    uart_clock_bit: 4,
    uart_enable_bit: 13,
    initial_modes: 0xA800_0000,
};

const PORT_REGISTERS: [(u32, Register); 5] =
    [(0x00, PinModes), (0x10, PinInputs), (0x14, PinOutputs), (0x18, PinSetReset), (0x24, PinFunctions)];

const HSI_ON: u32 = 1;
const HSE_ON: u32 = 1 << 16;
const PLL_ON: u32 = 1 << 24;
const SOURCE_HSE: u32 = 1;
const FPU_ON: u32 = 0b1111 << 20;
const MODE_OUTPUT: u32 = 1;
const MODE_ALTERNATE: u32 = 2;
const RECEIVED: u32 = 1 << 5;
const SENT_AND_EMPTY: u32 = 0b11 << 6;
const MOST_INERT: usize = 9;

/// A direction of the UART: its name, its enable bit and its pin.
type Direction = (&'static str, u32, u32);
const SENDING: Direction = ("transmitter", 3, 9);
const RECEIVING: Direction = ("receiver", 2, 10);

#[derive(Clone)]
pub struct Stm32 {
    family: &'static Family,
    has_fpu: bool,
    trigger_pin: u32,
    values: [u32; Inert as usize + MOST_INERT],
}

impl Stm32 {
    pub fn new(chip: &Chip, architecture: Architecture) -> Result<Self, String> {
        let family = match chip.peripherals.as_str() {
            "stm32f0" => &F0,
            "stm32f4" => &F4,
            other => {
                return Err(format!(
                    "an Arm chip has the peripherals stm32f0, stm32f4 or sam4s, not {other:?}"
                ));
            }
        };
        if chip.trigger_pin > 15 {
            return Err(format!(
                "port A has pins 0 to 15, so the trigger cannot be pin {}",
                chip.trigger_pin
            ));
        }
        let mut values = [0; _];
        values[ClockControl as usize] = HSI_ON;
        values[PinModes as usize] = family.initial_modes;
        Ok(Self { family, has_fpu: architecture.has_fpu(), trigger_pin: chip.trigger_pin, values })
    }

    pub fn enable_fpu(&mut self) {
        self.values[CoprocessorAccess as usize] = FPU_ON;
    }

    #[inline(always)]
    pub fn fpu_is_on(&self) -> bool {
        // Privileged access is enough.
        self.field(CoprocessorAccess, 20, 1) == 1
    }

    #[inline(always)]
    fn field(&self, register: Register, lsb: u32, bits: u32) -> u32 {
        self.values[register as usize] >> lsb & ((1 << bits) - 1)
    }

    /// The register that holds a byte, and the index of its value, if its clock is on.
    fn find(&self, address: u32, size: u32) -> Result<(Register, usize), Fault> {
        let (family, word) = (self.family, address & !3);
        require(address.is_multiple_of(size), || {
            format!("a misaligned access to the register at {address:#x}")
        })?;
        let within = |block: u32| word.wrapping_sub(block) < BLOCK_BYTES;
        for (block, clocks, bit, name) in [
            (family.port, GpioClocks, family.port_clock_bit, "GPIOA"),
            (family.uart, UartClocks, family.uart_clock_bit, "USART1"),
        ] {
            require(!within(block) || self.field(clocks, bit, 1) == 1, || {
                format!("{name} is used before its clock is on")
            })?;
        }
        let port = PORT_REGISTERS.map(|(offset, register)| (family.port + offset, register));
        let fpu = self.has_fpu.then_some((CPACR, CoprocessorAccess));
        let mut named =
            family.registers.iter().copied().chain(port).chain([(family.clocks, ClockControl)]).chain(fpu);
        match named.find(|&(at, _)| at == word) {
            Some((_, register)) => Ok((register, register as usize)),
            None => {
                let index = family.inert.iter().position(|&at| at == word).ok_or(Fault::Unmapped)?;
                Ok((Inert, Inert as usize + index))
            }
        }
    }

    fn check_uart(&self, (name, enable_bit, pin): Direction) -> Result<(), Fault> {
        let is_on = |bit| self.field(UartControl, bit, 1) == 1;
        require(is_on(self.family.uart_enable_bit) && is_on(enable_bit), || {
            format!("USART1 is used while it or its {name} is off")
        })?;
        require(self.values[UartBaud as usize] >= 16, || {
            "USART1 is used before its baud rate is set".into()
        })?;
        require(self.field(ClockConfiguration, 0, 2) == SOURCE_HSE, || {
            "USART1 is used while the chip runs on its own oscillator, not on the scope's clock".into()
        })?;
        let function = if self.has_fpu { 7 } else { 1 };
        let connected = self.field(PinModes, 2 * pin, 2) == MODE_ALTERNATE
            && self.field(PinFunctions, 4 * (pin - 8), 4) == function;
        require(connected, || {
            format!("USART1 is used while PA{pin} is not set to alternate function {function}")
        })
    }
}

impl Board for Stm32 {
    fn read(&self, address: u32, size: u32) -> Result<Reading, Fault> {
        let (register, index) = self.find(address, size)?;
        let stored = self.values[index];
        let value = match register {
            // Each oscillator is ready at once, and says so in the next bit.
            ClockControl => stored & !((HSI_ON | HSE_ON) << 1) | (stored & (HSI_ON | HSE_ON)) << 1,
            ClockConfiguration => stored & !0b1100 | (stored & 0b11) << 2,
            PinInputs => self.values[PinOutputs as usize],
            PinSetReset => 0,
            UartStatus => {
                // Firmware that waits here for a byte that cannot come is told why.
                self.check_uart(SENDING).or_else(|_| self.check_uart(RECEIVING))?;
                return Ok(Reading::Status { idle: SENT_AND_EMPTY, received: RECEIVED });
            }
            UartReceive | UartData => return self.check_uart(RECEIVING).map(|()| Reading::Byte),
            _ => stored,
        };
        Ok(Reading::Word(value))
    }

    fn sends(&self, address: u32, size: u32) -> Result<bool, Fault> {
        let sends = matches!(self.find(address, size)?.0, UartSend | UartData);
        if sends { self.check_uart(SENDING).map(|()| true) } else { Ok(false) }
    }

    fn write(&mut self, address: u32, size: u32, value: u32) -> Result<(), Fault> {
        let (register, index) = self.find(address, size)?;
        let shift = 8 * (address % 4);
        let written = u32::MAX >> (32 - 8 * size) << shift;
        let value = if register == PinSetReset { 0 } else { self.values[index] & !written } | value << shift;
        self.values[index] = value;
        match register {
            ClockControl => require(value & PLL_ON == 0, || "the PLL is not modelled".into()),
            ClockConfiguration => {
                require(value & 0b10 == 0, || "the PLL is not modelled".into())?;
                require(
                    value & 0b11 != SOURCE_HSE || self.values[ClockControl as usize] & HSE_ON != 0,
                    || "the external clock is selected before it is on".into(),
                )
            }
            FlashAccess => require(value & 0b111 == 0, || "flash wait states are not modelled".into()),
            PinSetReset => {
                let outputs = &mut self.values[PinOutputs as usize];
                *outputs = (*outputs & !(value >> 16) | value) & 0xFFFF;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn trigger_is_high(&self) -> bool {
        self.field(PinModes, 2 * self.trigger_pin, 2) == MODE_OUTPUT
            && self.field(PinOutputs, self.trigger_pin, 1) == 1
    }
}
