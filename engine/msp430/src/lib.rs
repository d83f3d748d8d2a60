//! The MSP430X of the FRAM parts, with the MPY32 multiplier and the MSP430FR5969's clock, ports and UART.

mod access;
mod alu;
mod cache;
mod decode;
mod execute;
mod flow;
mod instruction;
mod multiplier;
mod peripherals;
mod registers;
mod timing;

use std::ops::Range;

use machine::{Chip, Core, Flow, Kind, Machine, Observer, Simulator, Step, Stop, Word};

use crate::cache::Cache;
use crate::instruction::{Instruction, Refusal, SP, SR};
use crate::multiplier::Multiplier;
use crate::timing::Timing;

const RESET_VECTOR: u32 = 0xFFFE;
const MAC_REGISTER: Range<u32> = 0x4F0..0x4F2;
const FIRST_ARGUMENT: usize = 12;

pub fn load(
    chip: &Chip,
    flash: &[(u32, Vec<u8>)],
    ram: &[(u32, Vec<u8>)],
) -> Result<Box<dyn Simulator>, String> {
    machine::load::<Cpux>(chip, flash, ram)
}

struct Cpux;

type Cpu<W, O> = Machine<Cpux, W, O>;

#[derive(Clone)]
struct Control {
    timing: Timing,
    cache: Cache,
    multiplier: Multiplier,
    peripherals: peripherals::Peripherals,
}

/// The number of `REGISTERS[index]`: the list leaves out the PC and the constant generator.
fn register_number(index: usize) -> u8 {
    index as u8 + if index < 2 { 1 } else { 2 }
}

#[cold]
fn refuse<W: Word, O: Observer>(m: &mut Cpu<W, O>, refusal: Refusal) -> Stop {
    match refusal {
        Refusal::Unknown(word) => m.fail(Kind::Opcode, format_args!("the unknown opcode {word:#06x}")),
        Refusal::TooNew(word) => m.fail(
            Kind::Missing,
            format_args!(
                "the opcode {word:#06x} is an MSP430X instruction, which a series-1 MSP430 does not have"
            ),
        ),
    }
}

impl Core for Cpux {
    type Op = Result<Instruction, Refusal>;
    type Control = Control;

    #[rustfmt::skip]
    const REGISTERS: &'static [(&'static str, u32)] = &[
        ("sp", 20), ("sr", 9), ("r4", 20), ("r5", 20), ("r6", 20), ("r7", 20), ("r8", 20),
        ("r9", 20), ("r10", 20), ("r11", 20), ("r12", 20), ("r13", 20), ("r14", 20), ("r15", 20),
    ];
    const RAM_WORD: u32 = 2;
    /// In the gap between RAM and FRAM.
    const HOST: u32 = 0x3ABC;

    fn control(chip: &Chip) -> Result<Control, String> {
        let timing = Timing::named(&chip.timing)?;
        let has_wait_state = timing == Timing::Fram16Mhz;
        Ok(Control {
            timing,
            cache: Cache::new(if has_wait_state { chip.flash.clone() } else { 0..0 }),
            multiplier: Multiplier::new(timing),
            peripherals: peripherals::Peripherals::new(chip, has_wait_state)?,
        })
    }

    fn mac_register(control: &Control) -> Option<Range<u32>> {
        (control.timing == Timing::Series1Mac).then_some(MAC_REGISTER)
    }

    fn decode(control: &Control, address: u32, bytes: [u8; 8]) -> Self::Op {
        let words = std::array::from_fn(|i| u16::from_le_bytes([bytes[2 * i], bytes[2 * i + 1]]));
        decode::decode(control.timing, address, words)
    }

    #[inline(always)]
    fn execute<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Self::Op) -> Step {
        match op {
            Ok(instruction) => execute::execute(m, instruction),
            Err(refusal) => Err(refuse(m, *refusal)),
        }
    }

    fn skip<W: Word>(m: &mut Machine<Self, W>, op: &Self::Op) {
        m.pc += op.map_or(2, |instruction| instruction.length.into());
    }

    fn flow(op: &Self::Op, _address: u32) -> (Flow, u32) {
        op.map_or((Flow::Stop, 2), |instruction| (flow::of(instruction.operation), instruction.length.into()))
    }

    #[inline(always)]
    fn read_io<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, size: u32) -> Step<W> {
        if multiplier::ADDRESSES.contains(&address) {
            return multiplier::read(m, address, size);
        }
        peripherals::read(m, address)
    }

    #[inline(always)]
    fn write_io<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, size: u32, value: W) -> Step {
        if multiplier::ADDRESSES.contains(&address) {
            return multiplier::write(m, address, size, value).map(drop);
        }
        peripherals::write(m, address, size, value)
    }

    fn reset<W: Word>(m: &mut Machine<Self, W>) -> Step {
        let Some(vector) = m.peek(RESET_VECTOR, 2) else { return Err(m.unmapped("read", RESET_VECTOR)) };
        m.pc = vector.first() & !1;
        Ok(())
    }

    fn call<W: Word>(m: &mut Machine<Self, W>, function: u32, arguments: &[u32], stack_top: u32) -> Step {
        for (register, &argument) in m.regs[FIRST_ARGUMENT..16].iter_mut().zip(arguments) {
            *register = W::splat(argument & 0xFFFF);
        }
        let stack = stack_top.wrapping_sub(2) & 0xFFFE;
        m.regs[usize::from(SP)] = W::splat(stack);
        m.pc = function;
        m.check_stack(stack)?;
        m.store_at(stack, 2, W::splat(Self::HOST))
    }

    fn return_address<W: Word>(m: &Machine<Self, W>) -> u32 {
        m.peek(m.reg(SP).first(), 2).map_or(Self::HOST, Word::first)
    }

    fn returned<W: Word>(m: &Machine<Self, W>) -> W {
        (m.regs[FIRST_ARGUMENT] & 0xFFFF).sign_extend(16)
    }

    fn register<W: Word>(m: &Machine<Self, W>, index: usize) -> W {
        registers::read(m, register_number(index))
    }

    fn set_register<W: Word>(m: &mut Machine<Self, W>, index: usize, value: W) {
        match register_number(index) {
            SP => m.regs[usize::from(SP)] = value & !1,
            SR => registers::set_status(m, value),
            number => m.regs[usize::from(number)] = value,
        }
    }
}
