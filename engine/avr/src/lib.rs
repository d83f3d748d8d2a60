//! The AVR core of the ATxmega128D4, with its own timing or that of an ATmega2560, and those of the ATmegas.

mod alu;
mod decode;
mod execute;
mod family;
mod flags;
mod flow;
mod io;
mod op;
mod peripherals;
mod timing;
mod transfer;

use std::ops::Range;

use machine::{Chip, Core, Flow, Machine, Observer, Quiet, Simulator, Step, Word};

use crate::family::Family;
use crate::flags::Overflow;
use crate::op::Op;
use crate::peripherals::Peripherals;
use crate::timing::Timing;

/// Powers an AVR on, with these segments (address and bytes) in its flash and in its RAM.
pub fn load(
    chip: &Chip,
    flash: &[(u32, Vec<u8>)],
    ram: &[(u32, Vec<u8>)],
) -> Result<Box<dyn Simulator>, String> {
    machine::load::<Avr>(chip, flash, ram)
}

struct Avr;

type Cpu<W, O = Quiet> = Machine<Avr, W, O>;

#[derive(Clone)]
struct Control {
    family: Family,
    timing: Timing,
    overflow: Overflow,
    /// Points at the first free byte.
    sp: u16,
    sp_half_written: Option<usize>,
    rampz: u8,
    eind: u8,
    peripherals: Peripherals,
}

const MAC_REGISTER: Range<u32> = 0x20..0x21;

const SREG: usize = 32;
const SP: usize = 33;
const RAMPZ: usize = 34;

macro_rules! registers {
    ($($number:literal)*) => {
        &[$((concat!("r", $number), 8),)* ("sreg", 8), ("sp", 16), ("rampz", 8)]
    };
}

impl Core for Avr {
    type Op = Op;
    type Control = Control;

    const REGISTERS: &'static [(&'static str, u32)] =
        registers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    const RAM_WORD: u32 = 1;
    const HOST: u32 = 0x7F_FFFE;
    const HARVARD: bool = true;

    fn control(chip: &Chip) -> Result<Control, String> {
        let (family, timing) = (Family::named(&chip.core)?, Timing::named(&chip.timing)?);
        let (peripherals, io_end) = match family {
            Family::Xmega => ("xmega", io::IO_END),
            _ if timing == Timing::Atmega => ("none", io::ATMEGA_IO_END),
            _ => return Err(format!("an ATmega has no timing {:?}: choose atmega", chip.timing)),
        };
        if chip.peripherals != peripherals {
            return Err(format!("this AVR has no peripherals {:?}: choose {peripherals}", chip.peripherals));
        }
        if chip.ram.start < io_end || chip.ram.end > 0x1_0000 {
            return Err(format!("this AVR's RAM lies between {io_end:#x} and 0x10000"));
        }
        if chip.flash.start != 0 || chip.flash.end > Self::HOST {
            return Err("an AVR's flash starts at 0 and is smaller than 8 MB".into());
        }
        if chip.trigger_pin > 7 {
            return Err(format!("port A has no pin {}", chip.trigger_pin));
        }
        Ok(Control {
            family,
            timing,
            overflow: Overflow::Clear,
            sp: (chip.ram.end - 1) as u16,
            sp_half_written: None,
            rampz: 0,
            eind: 0,
            peripherals: Peripherals::new(chip.trigger_pin),
        })
    }

    fn mac_register(control: &Control) -> Option<Range<u32>> {
        (control.timing == Timing::AtmegaMac).then_some(MAC_REGISTER)
    }

    fn decode(control: &Control, address: u32, bytes: [u8; 8]) -> Op {
        let words = std::array::from_fn(|i| u16::from_le_bytes([bytes[2 * i], bytes[2 * i + 1]]));
        control.family.adapt(decode::decode(control.timing, address, words), words[0])
    }

    #[inline(always)]
    fn execute<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) -> Step {
        execute::execute(m, op)
    }

    fn skip<W: Word>(m: &mut Cpu<W>, op: &Op) {
        m.pc += 2 * op.kind.words();
    }

    fn flow(op: &Op, address: u32) -> (Flow, u32) {
        (flow::of(op, address), 2 * op.kind.words())
    }

    fn pointer<W: Word>(m: &Cpu<W>, index: usize) -> W {
        transfer::pointer(m, 2 * index as u8)
    }

    #[inline(always)]
    fn read_io<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, _size: u32) -> Step<W> {
        io::read(m, address)
    }

    #[inline(always)]
    fn write_io<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, _size: u32, value: W) -> Step {
        io::write(m, address, value)
    }

    fn reset<W: Word>(m: &mut Cpu<W>) -> Step {
        flags::set_status(m, W::splat(0));
        m.pc = 0;
        Ok(())
    }

    fn call<W: Word>(m: &mut Cpu<W>, function: u32, arguments: &[u32], stack_top: u32) -> Step {
        m.regs[1] = W::splat(0);
        for (low, argument) in [24, 22, 20, 18, 16, 14, 12, 10, 8].into_iter().zip(arguments) {
            m.regs[low] = W::splat(argument & 0xFF);
            m.regs[low + 1] = W::splat(argument >> 8 & 0xFF);
        }
        m.control.sp = stack_top.wrapping_sub(1) as u16;
        // The call itself is not part of the function's time.
        let cycles = m.cycles;
        flow::push_address(m, Self::HOST)?;
        (m.pc, m.cycles) = (function, cycles);
        Ok(())
    }

    fn return_address<W: Word>(m: &Cpu<W>) -> u32 {
        let byte = |i| m.peek(u32::from(m.control.sp) + i, 1).map_or(0, W::first);
        let bytes = m.control.family.return_bytes();
        flow::code_address((1..=bytes).fold(0, |number, i| number << 8 | byte(i)), bytes)
    }

    fn returned<W: Word>(m: &Cpu<W>) -> W {
        transfer::pointer(m, 24)
    }

    fn register<W: Word>(m: &Cpu<W>, index: usize) -> W {
        match index {
            SREG => flags::status(m),
            SP => W::splat(m.control.sp.into()),
            RAMPZ => W::splat(m.control.rampz.into()),
            _ => m.reg(index),
        }
    }

    fn set_register<W: Word>(m: &mut Cpu<W>, index: usize, value: W) {
        match index {
            SREG => flags::set_status(m, value),
            SP => m.control.sp = value.first() as u16,
            RAMPZ => m.control.rampz = value.first() as u8,
            _ => m.regs[index] = value,
        }
    }
}
