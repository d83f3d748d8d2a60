//! Moves, loads and stores of the FPU's registers.

use machine::{Class, Kind, Observer, Step, Word};

use super::{Gate, flags, memory};
use crate::cortex::Cpu;
use crate::cortex::slot::{FPSCR, S0};
use crate::op::{Address, Fpu};

/// The bits of the FPSCR that exist.
const FPSCR_BITS: u32 = 0xF7C0_009F;

#[inline(always)]
pub fn execute<W: Word, O: Observer>(m: &mut Cpu<W, O>, gate: Gate, op: Fpu) -> Step {
    if let Some(problem) = m.control.peripherals.fpu_problem() {
        return Err(m.fail(Kind::Peripheral, format_args!("{problem}")));
    }
    let (first, second) = match op {
        Fpu::ToCore { rt, s } => ((rt, m.reg(S0 + s)), None),
        Fpu::FromCore { rt, s } => ((S0 + s, m.reg(rt)), None),
        Fpu::PairToCore { rt, rt2, s } => ((rt, m.reg(S0 + s)), Some((rt2, S0 + s + 1))),
        Fpu::PairFromCore { rt, rt2, s } => ((S0 + s, m.reg(rt)), Some((S0 + s + 1, rt2))),
        Fpu::Copy { to, from } => ((S0 + to, m.reg(S0 + from)), None),
        Fpu::Constant { s, value } => ((S0 + s, W::splat(value)), None),
        Fpu::ReadStatus { rt } => ((rt, m.reg(FPSCR)), None),
        Fpu::WriteStatus { rt } => ((FPSCR, m.reg(rt) & FPSCR_BITS), None),
        Fpu::StatusToFlags => {
            flags::set_conditions(m, m.reg(FPSCR));
            m.tick(Class::Alu);
            return Ok(());
        }
        Fpu::Transfer { load, s, words, rn, offset } => {
            let start = memory::resolve(m, Address::Offset { rn, offset });
            return transfer(m, load, s, words, start);
        }
        Fpu::TransferBlock { load, s, words, block } => {
            let start = memory::resolve_block(m, block.address(words.into()));
            return transfer(m, load, s, words, start);
        }
    };
    copy(m, gate, first.0, first.1);
    if let Some((to, from)) = second {
        copy(m, gate, to, m.reg(from));
    }
    Ok(())
}

/// Drives the buses that a MOV between core registers would.
#[inline(always)]
fn copy<W: Word, O: Observer>(m: &mut Cpu<W, O>, gate: Gate, to: u8, value: W) {
    m.operand(1, value);
    m.result(value);
    gate.set(m, to, value);
    m.tick(Class::Alu);
}

#[inline(always)]
fn transfer<W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    load: bool,
    s: u8,
    words: u8,
    start: memory::Resolved<W>,
) -> Step {
    let registers = S0 + s..S0 + s + words;
    match load {
        true => memory::words::<true, _, _>(m, registers, start),
        false => memory::words::<false, _, _>(m, registers, start),
    }
}
