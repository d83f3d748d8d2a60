//! The core as the rest of the simulator sees it: its state, its registers and its calling convention.

use std::ops::Range;

use machine::{Chip, Class, Core, Flow, Kind, Machine, Observer, Step, Word};

use crate::decode::Architecture;
use crate::execute::{self, flags};
use crate::flow;
use crate::instruction::Instruction;
use crate::liveness::mark_unread_flags;
use crate::op::{LR, SP};
use crate::peripherals::{self, Peripherals};
use crate::timing::{Pipeline, Timing};

pub struct Cortex;
pub type Cpu<W, O> = Machine<Cortex, W, O>;

/// What `Machine::regs` holds after r0 to r14 and `ZERO`.
pub mod slot {
    /// A value on its way to the PC.
    pub const TARGET: u8 = 16;
    /// N is bit 31 of this.
    pub const NEGATIVE: u8 = 17;
    /// Z is set when this is 0.
    pub const NONZERO: u8 = 18;
    pub const CARRY: u8 = 19;
    /// V is bit 31 of this.
    pub const OVERFLOW: u8 = 20;
    pub const SATURATED: u8 = 21;
    pub const GE: u8 = 22;
    /// Within an IT block, 1 in the lanes where the current instruction takes effect.
    pub const GATE: u8 = 23;
    pub const FPSCR: u8 = 24;
    pub const PSP: u8 = 25;
    pub const PRIMASK: u8 = 26;
    pub const BASEPRI: u8 = 27;
    pub const FAULTMASK: u8 = 28;
    pub const PSPLIM: u8 = 29;
    pub const S0: u8 = 32;
}

#[derive(Clone)]
pub struct Control {
    pub architecture: Architecture,
    pub timing: Timing,
    pub pipeline: Pipeline,
    /// The manual's ITSTATE: 0 outside an IT block.
    pub if_then: u8,
    /// Whether a store-exclusive would succeed.
    pub exclusive: bool,
    /// ARMv8-M's MSPLIM. It stays 0 on the other architectures.
    pub main_stack_limit: u32,
    /// While secrets are traced, the instruction that last set the flags.
    pub flags_from: u32,
    pub peripherals: Peripherals,
    vector_table: u32,
}

macro_rules! registers {
    ($($bits:literal: $($name:ident)*;)*) => { &[$($((stringify!($name), $bits),)*)*] };
}

const MAC_REGISTER: Range<u32> = 0x5000_0000..0x5000_0004;
const FIRST_FLAG: usize = 15;
const FIRST_FPU: usize = 21;

impl Core for Cortex {
    type Op = Instruction;
    type Control = Control;

    const REGISTERS: &'static [(&'static str, u32)] = registers! {
        32: r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 sp lr;
        1: n z c v q;
        4: ge;
        32: s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 s12 s13 s14 s15;
        32: s16 s17 s18 s19 s20 s21 s22 s23 s24 s25 s26 s27 s28 s29 s30 s31;
    };
    const RAM_WORD: u32 = 4;
    const HOST: u32 = 0xEFFF_FFF0;

    fn control(chip: &Chip) -> Result<Control, String> {
        let (architecture, timing) = processor(&chip.core, &chip.timing)?;
        Ok(Control {
            architecture,
            timing,
            pipeline: Pipeline::default(),
            if_then: 0,
            exclusive: false,
            main_stack_limit: 0,
            flags_from: 0,
            peripherals: Peripherals::new(chip, architecture)?,
            vector_table: chip.flash.start,
        })
    }

    fn mac_register(control: &Control) -> Option<Range<u32>> {
        (control.timing == Timing::M0PlusMac).then_some(MAC_REGISTER)
    }

    fn decode(control: &Control, address: u32, bytes: [u8; 8]) -> Instruction {
        let half = |at: usize| u16::from_le_bytes([bytes[at], bytes[at + 1]]);
        Instruction::new(control.architecture, control.timing, address, half(0), half(2))
    }

    fn link(code: &mut [Instruction]) {
        mark_unread_flags(code);
    }

    #[inline(always)]
    fn execute<W: Word, O: Observer>(m: &mut Cpu<W, O>, instruction: &Instruction) -> Step {
        execute::execute(m, instruction)
    }

    fn skip<W: Word>(m: &mut Machine<Self, W>, instruction: &Instruction) {
        m.pc = m.pc.wrapping_add(instruction.bytes.into());
        m.control.if_then = execute::next_in_block(m.control.if_then);
        m.control.pipeline = Pipeline::default();
        m.tick(Class::Stall);
    }

    fn flow(instruction: &Instruction, _address: u32) -> (Flow, u32) {
        (flow::flow(instruction.op), instruction.bytes.into())
    }

    fn guard<W: Word>(m: &mut Machine<Self, W>, instruction: &Instruction, wanted: Option<bool>) -> W {
        flow::guard(m, instruction.op, wanted)
    }

    #[inline(always)]
    fn read_io<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, size: u32) -> Step<W> {
        peripherals::read(m, address, size)
    }

    #[inline(always)]
    fn write_io<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, size: u32, value: W) -> Step {
        peripherals::write(m, address, size, value)
    }

    fn reset<W: Word>(m: &mut Machine<Self, W>) -> Step {
        let table = m.control.vector_table;
        let (stack, entry) = (m.load_at(table, 4)?, m.load_at(table.wrapping_add(4), 4)?.first());
        if entry % 2 == 0 {
            return Err(
                m.fail(Kind::Opcode, format_args!("the reset vector {entry:#x} is not a Thumb address"))
            );
        }
        m.set(SP, stack & !3);
        m.set(LR, W::splat(u32::MAX));
        m.pc = entry - 1;
        Ok(())
    }

    fn call<W: Word>(m: &mut Machine<Self, W>, function: u32, arguments: &[u32], stack_top: u32) -> Step {
        for (register, &argument) in arguments.iter().enumerate().take(4) {
            m.set(register, W::splat(argument));
        }
        m.set(SP, W::splat(stack_top & !7));
        m.set(LR, W::splat(Self::HOST | 1));
        m.pc = function & !1;
        m.control.if_then = 0;
        m.control.pipeline.flush();
        m.control.peripherals.enable_fpu();
        m.check_stack(stack_top & !7)
    }

    fn return_address<W: Word>(m: &Machine<Self, W>) -> u32 {
        m.reg(LR).first() & !1
    }

    fn returned<W: Word>(m: &Machine<Self, W>) -> W {
        m.regs[0]
    }

    fn register<W: Word>(m: &Machine<Self, W>, index: usize) -> W {
        match index {
            ..FIRST_FLAG => m.regs[index],
            FIRST_FPU.. => m.reg(index - FIRST_FPU + usize::from(slot::S0)),
            _ => {
                let (lsb, mask) = flag_field(index);
                (flags::apsr(m) >> lsb) & mask
            }
        }
    }

    fn set_register<W: Word>(m: &mut Machine<Self, W>, index: usize, value: W) {
        match index {
            ..FIRST_FLAG => m.set(index, if index == usize::from(SP) { value & !3 } else { value }),
            FIRST_FPU.. => m.set(index - FIRST_FPU + usize::from(slot::S0), value),
            _ => {
                let (lsb, mask) = flag_field(index);
                let apsr = (flags::apsr(m) & !(mask << lsb)) | ((value & mask) << lsb);
                flags::set_apsr(m, apsr, 0b11);
            }
        }
    }
}

/// Where `REGISTERS[index]` lies in the APSR.
fn flag_field(index: usize) -> (u32, u32) {
    [(31, 1), (30, 1), (29, 1), (28, 1), (27, 1), (16, 15)][index - FIRST_FLAG]
}

/// The architecture of the core with this name, and those of its cycle rules that have that name.
fn processor(core: &str, timing: &str) -> Result<(Architecture, Timing), String> {
    const M0: [(&str, Timing); 3] =
        [("m0", Timing::M0), ("m0+", Timing::M0Plus), ("m0+mac", Timing::M0PlusMac)];
    const M4: [(&str, Timing); 2] = [("m4", Timing::M4), ("m4-prefetch", Timing::M4Prefetch)];
    let (architecture, timings): (_, &[_]) = match core {
        "armv6m" => (Architecture::V6M, &M0),
        "armv7m" => (Architecture::V7M, &[("m3", Timing::M3)]),
        "armv7em" => (Architecture::V7EM, &M4),
        "armv8m-base" => (Architecture::V8MBaseline, &[("m0+", Timing::M0Plus)]),
        "armv8m-main" => (Architecture::V8MMainline { dsp: false }, &M4),
        "armv8m-main-dsp" => (Architecture::V8MMainline { dsp: true }, &M4),
        _ => return Err(format!("there is no model of the core {core:?}")),
    };
    let found = timings.iter().find(|(name, _)| *name == timing);
    found.map(|&(_, timing)| (architecture, timing)).ok_or_else(|| {
        let names: Vec<_> = timings.iter().map(|(name, _)| *name).collect();
        format!("{core} has no timing {timing:?}: choose from {}", names.join(", "))
    })
}
