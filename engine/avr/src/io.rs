//! What lies below RAM: the processor's own registers, and the way to an XMEGA's peripherals.

use machine::{Dependence, Kind, Observer, Step, Stop, Word};

use crate::Cpu;
use crate::family::{ATMEGA_IO, Family};
use crate::flags::{set_status, status};
use crate::peripherals::{Refusal, USART_DATA, USART_STATUS};

pub const IO_END: u32 = 0x1000;
/// The least that an ATmega has below its RAM.
pub const ATMEGA_IO_END: u32 = 0x60;
/// Four bytes for general use, which hold data and so have places in `Machine::regs`.
const GPIOR_END: u32 = 4;
const GPIOR_PLACE: usize = 40;
/// These extend data addresses past 64 KB, so on this chip they have no bits.
const RAMPD: u32 = 0x38;
const RAMPY: u32 = 0x3A;
const RAMPZ: u32 = 0x3B;
const EIND: u32 = 0x3C;
const SPL: u32 = 0x3D;
const SPH: u32 = 0x3E;
const SREG: u32 = 0x3F;

const RECEIVED: u32 = 0x80;
/// Sending takes no time, so the transmitter is always both empty and done.
const SENT: u32 = 0x60;

/// The XMEGA's address of a processor register that this family has at `address`, or else the error for that.
fn as_on_xmega<W: Word, O: Observer>(m: &mut Cpu<W, O>, access: &str, address: u32) -> Step<u32> {
    let (family, register) = (m.control.family, address - ATMEGA_IO);
    match register {
        SPL | SPH | SREG => Ok(register),
        RAMPZ if family >= Family::Avr51 => Ok(register),
        EIND if family >= Family::Avr6 => Ok(register),
        _ => Err(m.unmapped(access, address)),
    }
}

#[inline(always)]
pub fn read<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32) -> Step<W> {
    let address = match m.control.family {
        Family::Xmega => address,
        _ if address < ATMEGA_IO => return Ok(m.reg(address as usize)),
        _ => as_on_xmega(m, "read", address)?,
    };
    match address {
        ..GPIOR_END => Ok(m.regs[GPIOR_PLACE + address as usize]),
        SREG => Ok(status(m)),
        USART_DATA => match m.control.peripherals.check_receiver() {
            Ok(()) => Ok(m.uart_read()),
            Err(refusal) => Err(refuse(m, "read", address, refusal)),
        },
        _ => Ok(W::splat(read_setting(m, address)?)),
    }
}

#[inline(always)]
pub fn write<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, value: W) -> Step {
    let address = match m.control.family {
        Family::Xmega => address,
        _ if address < ATMEGA_IO => {
            m.set(address as usize, value);
            return Ok(());
        }
        _ => as_on_xmega(m, "write", address)?,
    };
    match address {
        ..GPIOR_END => m.regs[GPIOR_PLACE + address as usize] = value,
        SREG => set_status(m, value),
        USART_DATA => match m.control.peripherals.check_transmitter() {
            Ok(()) => m.uart_write(value),
            Err(refusal) => return Err(refuse(m, "write", address, refusal)),
        },
        _ => {
            let steers =
                if (RAMPD..=SPH).contains(&address) { Dependence::Address } else { Dependence::Peripheral };
            let value = m.uniform(value, steers)?;
            write_setting(m, address, value as u8)?;
        }
    }
    Ok(())
}

#[inline(never)]
fn read_setting<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32) -> Step<u32> {
    let control = &m.control;
    let value = match address {
        RAMPD..=RAMPY => Ok(0),
        RAMPZ => Ok(control.rampz.into()),
        EIND => Ok(control.eind.into()),
        SPL | SPH => Ok(control.sp.to_le_bytes()[(address - SPL) as usize].into()),
        USART_STATUS => {
            let listens = control.peripherals.listens();
            listens.map(|listens| if listens && m.uart_poll() { RECEIVED | SENT } else { SENT })
        }
        _ => control.peripherals.read(address).map(u32::from),
    };
    value.map_err(|refusal| refuse(m, "read", address, refusal))
}

#[inline(never)]
fn write_setting<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, value: u8) -> Step {
    match address {
        RAMPD..=RAMPY => {}
        RAMPZ => m.control.rampz = value,
        EIND => m.control.eind = value,
        SPL | SPH => return write_stack_pointer(m, (address - SPL) as usize, value),
        _ => {
            let written = m.control.peripherals.write(address, value, m.cycles);
            written.map_err(|refusal| refuse(m, "write", address, refusal))?;
            m.drive_trigger(m.control.peripherals.trigger());
        }
    }
    Ok(())
}

/// Between the writes of its two halves the stack pointer may be anywhere, so only the second is checked.
fn write_stack_pointer<W: Word, O: Observer>(m: &mut Cpu<W, O>, half: usize, value: u8) -> Step {
    let mut bytes = m.control.sp.to_le_bytes();
    bytes[half] = value;
    m.control.sp = u16::from_le_bytes(bytes);
    if m.control.sp_half_written.replace(half) != Some(1 - half) {
        return Ok(());
    }
    m.control.sp_half_written = None;
    m.check_stack(u32::from(m.control.sp) + 1)
}

#[cold]
fn refuse<W: Word, O: Observer>(m: &mut Cpu<W, O>, access: &str, address: u32, refusal: Refusal) -> Stop {
    match refusal {
        Refusal::Misuse(why) => m.fail(Kind::Peripheral, format_args!("a {access} of {address:#x}: {why}")),
        Refusal::NotModelled if address < IO_END => m.fail(
            Kind::Unmapped,
            format_args!("a {access} of {address:#x}, where no peripheral is modelled"),
        ),
        Refusal::NotModelled => m.unmapped(access, address),
    }
}
