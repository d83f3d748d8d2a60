//! Instructions, cycle by cycle. A source is read early, and a destination in the last cycles.

use machine::{Class, Dependence, Kind, Observer, Step, Word};

use crate::instruction::*;
use crate::registers::{self, CARRY};
use crate::{Cpu, access, alu, cache};

#[inline(always)]
pub fn execute<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Instruction) -> Step {
    m.pc += u32::from(op.length);
    match op.operation {
        Operation::Binary { kind, source, destination } if op.plain => {
            binary::<W, O, true>(m, op, kind, source, destination)
        }
        Operation::Jump { condition, target } if op.plain => jump(m, op, condition, target),
        _ => W::outlined(
            #[inline(always)]
            || execute_rare(m, op),
        ),
    }
}

#[inline(always)]
fn execute_rare<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Instruction) -> Step {
    cache::fetch(m, m.instruction_address()..m.pc);
    let times = match op.repeat {
        Repeat::Times(times) => times.into(),
        Repeat::Register(number) => m.uniform(registers::read(m, number) & 15, Dependence::VariableTime)? + 1,
    };
    let mut op = *op;
    for _ in 0..times {
        if op.zero_carry {
            m.regs[CARRY] = W::splat(0);
        }
        match op.operation {
            Operation::Binary {
                kind: Binary::Dadd,
                source: Operand::Indirect { base, increment: true },
                destination: Operand::Register(falling),
            } if m.accumulates() && op.size == Size::Word => multiply_accumulate(m, base, falling)?,
            Operation::Binary { kind, source, destination } => {
                binary::<W, O, false>(m, &op, kind, source, destination)?;
            }
            Operation::Unary { kind, operand } => unary(m, &op, kind, operand)?,
            Operation::Jump { condition, target } => jump(m, &op, condition, target)?,
            _ => use_stack(m, &op)?,
        }
        op.cycles = 1;
    }
    Ok(())
}

#[inline(always)]
fn jump<W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    op: &Instruction,
    condition: Condition,
    target: u32,
) -> Step {
    if m.uniform(alu::holds(m, condition), Dependence::Branch)? != 0 {
        m.pc = target;
    }
    m.idle(Class::Branch, op.cycles.into());
    Ok(())
}

/// In the extension's mode, `dadd @Rs+, Rd` adds the product of the words at Rs and Rd to r6:r5:r4. Rs rises and
/// Rd falls by a word. It takes a fetch and two reads.
#[inline(always)]
fn multiply_accumulate<W: Word, O: Observer>(m: &mut Cpu<W, O>, rising: u8, falling: u8) -> Step {
    const LOWEST_ACCUMULATOR: usize = 4;
    if falling <= CONSTANTS {
        let why = "but only r4 to r15 can point at its second operand";
        return Err(m.fail(Kind::Opcode, format_args!("a multiply-accumulate through r{falling}, {why}")));
    }
    m.idle(Class::Stall, 1);
    let second = m.reg(falling);
    let first = access::address(m, Operand::Indirect { base: rising, increment: true }, Size::Word);
    let a = access::read_any(m, first, Size::Word)?;
    m.set(falling, (m.reg(falling) - 2) & Size::Word.mask());
    m.tick(Class::Load);
    let b = access::read_any(m, second, Size::Word)?;
    m.multiply_accumulate([a, b], LOWEST_ACCUMULATOR, Size::Word.bits());
    Ok(())
}

/// The time by which an instruction's cycles are laid out. It stands still while the CPU waits for FRAM.
#[inline(always)]
fn now<W: Word, O: Observer, const PLAIN: bool>(m: &Cpu<W, O>) -> u64 {
    if PLAIN { m.cycles } else { m.cycles - m.control.cache.waits }
}

/// Waits until only `needed` cycles are left before `end`.
#[inline(always)]
fn leave<W: Word, O: Observer, const PLAIN: bool>(m: &mut Cpu<W, O>, end: u64, needed: u32) {
    m.idle(Class::Stall, (end.saturating_sub(now::<W, O, PLAIN>(m)) as u32).saturating_sub(needed));
}

/// The source and its address. A read in the instruction's last cycle leaves that cycle open.
#[inline(always)]
fn fetch<W: Word, O: Observer, const PLAIN: bool>(
    m: &mut Cpu<W, O>,
    op: &Instruction,
    operand: Operand,
    end: u64,
) -> Step<(W, W)> {
    let size = if PLAIN { Size::Word } else { op.size };
    let value = match operand {
        Operand::Register(number) if PLAIN => m.reg(number),
        Operand::Register(number) => registers::read(m, number),
        Operand::Constant(value) | Operand::Immediate(value) => W::splat(value),
        _ => {
            m.idle(Class::Stall, u32::from(op.read_cycle) - 1);
            let address = access::address(m, operand, size);
            let value = access::read::<W, O, PLAIN>(m, address, size)?;
            if now::<W, O, PLAIN>(m) + 1 < end {
                m.tick(Class::Load);
            }
            return Ok((value, address));
        }
    };
    Ok((value & size.mask(), value))
}

#[inline(always)]
fn binary<W: Word, O: Observer, const PLAIN: bool>(
    m: &mut Cpu<W, O>,
    op: &Instruction,
    kind: Binary,
    source: Operand,
    destination: Operand,
) -> Step {
    let size = if PLAIN { Size::Word } else { op.size };
    let end = now::<W, O, PLAIN>(m) + u64::from(op.cycles);
    let (mut value, _) = fetch::<W, O, PLAIN>(m, op, source, end)?;
    let moves = kind == Binary::Mov;

    let mut class = if source.in_memory() { Class::Load } else { Class::Alu };
    let (mut address, mut old) = (value, value);
    if let Operand::Register(number) = destination {
        leave::<W, O, PLAIN>(m, end, 1);
        old = if PLAIN { m.reg(number) } else { registers::read(m, number) } & size.mask();
    } else {
        leave::<W, O, PLAIN>(m, end, size.words() * (u32::from(!moves) + u32::from(kind.writes())));
        address = access::address(m, destination, size);
        if !moves {
            (old, class) = (access::read::<W, O, PLAIN>(m, address, size)?, Class::Load);
        }
    }

    // A move to or from memory passes the ALU by.
    if !(moves && (source.in_memory() || destination.in_memory())) {
        m.operand(0, value);
        if !moves {
            m.operand(1, old);
            let same = W::TAINTED && source == destination && !source.in_memory();
            value = alu::binary(m, kind, size, [value, old], same);
        }
        m.result(value);
    }

    match destination {
        _ if !kind.writes() => {}
        Operand::Register(number) if PLAIN => m.set(number, value),
        Operand::Register(number) => {
            registers::write(m, number, value)?;
            if number == PC {
                class = Class::Branch;
            }
        }
        _ => {
            if !moves {
                m.tick(class);
            }
            class = access::write::<W, O, PLAIN>(m, address, size, value)?;
        }
    }
    m.tick(class);
    Ok(())
}

#[inline(always)]
fn unary<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Instruction, kind: Unary, operand: Operand) -> Step {
    let end = now::<W, O, false>(m) + u64::from(op.cycles);
    let (value, address) = fetch::<W, O, false>(m, op, operand, end)?;
    leave::<W, O, false>(m, end, if operand.in_memory() { op.size.words() } else { 1 });
    let result = alu::unary(m, kind, op.size, value);
    m.operand(0, value);
    m.result(result);
    let class = match operand {
        Operand::Register(number) => registers::write(m, number, result).map(|()| Class::Alu)?,
        _ => access::write_any(m, address, op.size, result)?,
    };
    m.tick(class);
    Ok(())
}

#[inline(always)]
fn push<W: Word, O: Observer>(m: &mut Cpu<W, O>, size: Size, value: W) -> Step<Class> {
    let top = (m.reg(SP) - 2 * size.words()) & ADDRESS_MASK;
    registers::write(m, SP, top)?;
    access::write_any(m, top, size, value)
}

#[inline(always)]
fn pop<W: Word, O: Observer>(m: &mut Cpu<W, O>, size: Size) -> Step<W> {
    let top = access::address(m, Operand::Indirect { base: SP, increment: true }, size);
    access::read_any(m, top, size)
}

#[inline(always)]
fn use_stack<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Instruction) -> Step {
    let (size, end) = (op.size, now::<W, O, false>(m) + u64::from(op.cycles));
    match op.operation {
        Operation::Push(operand) | Operation::Call(operand) => {
            let (value, _) = fetch::<W, O, false>(m, op, operand, end)?;
            leave::<W, O, false>(m, end, size.words());
            let calls = matches!(op.operation, Operation::Call(_));
            let mut class = push(m, size, if calls { W::splat(m.pc) } else { value })?;
            if calls {
                class = registers::write(m, PC, value).map(|()| Class::Branch)?;
            }
            m.tick(class);
        }
        Operation::PushMany { highest, count } => {
            leave::<W, O, false>(m, end, u32::from(count) * size.words());
            for number in (highest + 1 - count..=highest).rev() {
                let class = push(m, size, registers::read(m, number))?;
                m.tick(class);
            }
        }
        Operation::PopMany { lowest, count } => {
            leave::<W, O, false>(m, end, u32::from(count) * size.words());
            for number in lowest..lowest + count {
                let value = pop(m, size)?;
                registers::write(m, number, value)?;
                m.tick(Class::Load);
            }
        }
        _ => {
            // RETI. The top of the PC is stacked above the status bits.
            leave::<W, O, false>(m, end, 2);
            let status = pop(m, size)?;
            m.tick(Class::Load);
            let target = pop(m, size)? | (status & 0xF000) << 4;
            registers::write(m, SR, status)?;
            registers::write(m, PC, target)?;
            m.tick(Class::Branch);
        }
    }
    Ok(())
}
