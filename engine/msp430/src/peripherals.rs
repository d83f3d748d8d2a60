//! The MSP430FR5969's watchdog, clock system, ports and UART, as far as a target's HAL needs them.
//!
//! Settings are plain registers. Whatever would reset the chip, or leave the host with a dead or garbled
//! serial line, is an error.

use machine::{Chip, Dependence, Kind, Observer, Step, Word};

use crate::Cpu;

const SFRIFG1: u32 = 0x102;
const PM5CTL0: u32 = 0x130;
const FRCTL0: u32 = 0x140;
const WDTCTL: u32 = 0x15C;
const CSCTL0: u32 = 0x160;
const CSCTL1: u32 = 0x162;
const CSCTL2: u32 = 0x164;
const CSCTL3: u32 = 0x166;
const CSCTL4: u32 = 0x168;
const CSCTL5: u32 = 0x16A;
const CSCTL6: u32 = 0x16C;
/// Ports 1 and 2 are the bytes of port A.
const PAOUT: u32 = 0x202;
const PADIR: u32 = 0x204;
const PASEL0: u32 = 0x20A;
const PASEL1: u32 = 0x20C;
const PJSEL0: u32 = 0x32A;
const PJSEL1: u32 = 0x32C;
const UCA0CTLW0: u32 = 0x5C0;
const UCA0BRW: u32 = 0x5C6;
const UCA0MCTLW: u32 = 0x5C8;
const UCA0STATW: u32 = 0x5CA;
const UCA0RXBUF: u32 = 0x5CC;
const UCA0TXBUF: u32 = 0x5CE;
const UCA0IFG: u32 = 0x5DC;

/// Each register that holds a setting, and its value after reset.
#[rustfmt::skip]
const RESET: [(u32, u32); 29] = [
    (SFRIFG1, OFIFG), (PM5CTL0, 1), (FRCTL0, 0x9600), (WDTCTL, 0x6904),
    (CSCTL0, 0x9600), (CSCTL1, 0x0C), (CSCTL2, 0x33), (CSCTL3, 0x33), (CSCTL4, 0xCDC9), (CSCTL5, 0xC5), (CSCTL6, 7),
    (PAOUT, 0), (PADIR, 0), (0x206, 0), (PASEL0, 0), (PASEL1, 0),
    (0x222, 0), (0x224, 0), (0x226, 0), (0x22A, 0), (0x22C, 0),
    (0x322, 0), (0x324, 0), (PJSEL0, 0), (PJSEL1, 0),
    (UCA0CTLW0, UCSWRST), (UCA0BRW, 0), (UCA0MCTLW, 0), (UCA0STATW, 0),
];

const OFIFG: u32 = 2;
const HFXT_FAULT: u32 = 2;
const UCSWRST: u32 = 1;
/// 7,372,800 Hz at 230,400 baud.
const CYCLES_PER_BIT: u32 = 32;

#[derive(Clone)]
pub struct Peripherals {
    values: [u32; RESET.len()],
    clocks_unlocked: bool,
    trigger_mask: u32,
    has_wait_state: bool,
}

fn place(register: u32) -> Option<usize> {
    RESET.iter().position(|&(address, _)| address == register)
}

impl Peripherals {
    pub fn new(chip: &Chip, has_wait_state: bool) -> Result<Self, String> {
        if chip.peripherals != "fr5969" {
            return Err(format!("the MSP430X has no peripherals {:?}: only fr5969", chip.peripherals));
        }
        if chip.trigger_pin > 7 {
            return Err(format!("the trigger must be on port 1, which has no pin {}", chip.trigger_pin));
        }
        let values = RESET.map(|(_, value)| value);
        Ok(Self { values, clocks_unlocked: false, trigger_mask: 1 << chip.trigger_pin, has_wait_state })
    }

    fn get(&self, register: u32) -> u32 {
        place(register).map_or(0, |place| self.values[place])
    }

    fn raise(&mut self, register: u32, bits: u32) {
        if let Some(place) = place(register) {
            self.values[place] |= bits;
        }
    }

    fn pins_unlocked(&self) -> bool {
        self.get(PM5CTL0) & 1 == 0
    }

    fn trigger(&self) -> bool {
        let driven = self.get(PADIR) & !(self.get(PASEL0) | self.get(PASEL1));
        self.pins_unlocked() && self.get(PAOUT) & driven & self.trigger_mask != 0
    }

    /// Fault flags come back for as long as their cause lasts.
    fn watch_oscillator(&mut self) {
        let wanted = self.get(CSCTL2) & 7 == 5 || self.get(CSCTL2) & 0x70 == 0x50;
        let pin = self.get(PJSEL0) & !self.get(PJSEL1) & 0x40 != 0;
        let bypassed = self.get(CSCTL4) & 0x1000 != 0;
        if wanted && !(pin && bypassed && self.pins_unlocked()) {
            self.raise(CSCTL5, HFXT_FAULT);
        }
        if self.get(CSCTL5) & 3 != 0 {
            self.raise(SFRIFG1, OFIFG);
        }
    }

    /// Why the UART cannot talk to the scope, if it cannot.
    fn uart_problem(&self) -> Option<&'static str> {
        let (control, modulation) = (self.get(UCA0CTLW0), self.get(UCA0MCTLW));
        let oversampled = 16 * self.get(UCA0BRW) + (modulation >> 4 & 15);
        let divisor = if modulation & 1 != 0 { oversampled } else { self.get(UCA0BRW) };
        let problems = [
            (self.get(WDTCTL) & 0x80 == 0, "the watchdog is running, and would reset the chip"),
            (!self.pins_unlocked(), "LOCKLPM5 still holds every pin in high impedance"),
            (self.get(PASEL1) & !self.get(PASEL0) & 0x300 != 0x300, "P2.0 and P2.1 are not connected to it"),
            (self.get(CSCTL2) & 0x77 != 0x55, "MCLK and SMCLK do not come from the scope's clock on HFXT"),
            (self.get(SFRIFG1) & OFIFG != 0, "OFIFG is set, so the chip runs on its fail-safe clock"),
            (self.get(CSCTL3) & 0x77 != 0, "MCLK or SMCLK is divided"),
            (control & UCSWRST != 0, "UCSWRST holds it in reset"),
            (control & 0xBF80 != 0x80, "it is not set to 8N1 from SMCLK"),
            (divisor != CYCLES_PER_BIT, "it is not set to 230400 baud"),
        ];
        problems.into_iter().find_map(|(present, problem)| present.then_some(problem))
    }

    /// Writes the bits of `mask` in the register at `place`.
    fn write(&mut self, place: usize, mask: u32, value: u32) -> Result<(), &'static str> {
        let (register, password, whole) = (RESET[place].0, value >> 8, mask == 0xFFFF);
        let mut kept = !mask;
        match register {
            WDTCTL if !whole || password != 0x5A => {
                return Err("a write to WDTCTL without its password resets the chip");
            }
            FRCTL0 | CSCTL0 if whole && password != 0xA5 => {
                return Err("a write to FRCTL0 or CSCTL0 without its password resets the chip");
            }
            // The timing decides on the wait state, so that one image runs at both speeds.
            FRCTL0 if value >> 4 & 7 > self.has_wait_state.into() => {
                return Err("FRAM wait states are not modelled, except for the one of the timing fram-16mhz");
            }
            WDTCTL | FRCTL0 => kept |= 0xFF00,
            CSCTL0 => (self.clocks_unlocked, kept) = (password == 0xA5, !0),
            CSCTL1..=CSCTL6 if !self.clocks_unlocked => {
                return Err("a write to the clock system while CSCTL0 locks it resets the chip");
            }
            UCA0BRW | UCA0MCTLW if self.get(UCA0CTLW0) & UCSWRST == 0 => {
                return Err("the UART's baud rate can be set only while UCSWRST holds it in reset");
            }
            _ => {}
        }
        self.values[place] = self.values[place] & kept | value & !kept;
        if register != PAOUT {
            self.watch_oscillator();
        }
        Ok(())
    }
}

fn require_uart<W: Word, O: Observer>(m: &mut Cpu<W, O>) -> Step {
    match m.control.peripherals.uart_problem() {
        Some(problem) => Err(m.fail(Kind::Peripheral, format_args!("the UART was used while {problem}"))),
        None => Ok(()),
    }
}

/// The register from the byte at `address` up.
#[inline(always)]
pub fn read<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32) -> Step<W> {
    let value = match address & !1 {
        UCA0RXBUF => {
            require_uart(m)?;
            m.uart_read()
        }
        UCA0IFG => {
            require_uart(m)?;
            W::splat(2 | u32::from(m.uart_poll()))
        }
        register => match place(register) {
            Some(place) => W::splat(m.control.peripherals.values[place]),
            None => return Err(m.unmapped("read", address)),
        },
    };
    Ok(value >> (8 * (address & 1)))
}

#[inline(always)]
pub fn write<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, size: u32, value: W) -> Step {
    if address == UCA0TXBUF {
        require_uart(m)?;
        m.uart_write(value);
        return Ok(());
    }
    let Some(place) = place(address & !1) else { return Err(m.unmapped("write", address)) };
    let value = m.uniform(value, Dependence::Peripheral)?;
    let (mask, shift) = (if size == 1 { 0xFF } else { 0xFFFF }, 8 * (address & 1));
    if let Err(problem) = m.control.peripherals.write(place, mask << shift, value << shift) {
        return Err(m.fail(Kind::Peripheral, format_args!("{problem}")));
    }
    m.drive_trigger(m.control.peripherals.trigger());
    Ok(())
}
