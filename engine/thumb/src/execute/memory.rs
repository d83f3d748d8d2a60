//! Loads and stores. A base register is written back in the first cycle that moves data.

use machine::{Class, Dependence, Kind, Observer, Step, Word};

use super::branch;
use crate::cortex::{Cpu, slot};
use crate::op::{Address, Op, PC, Reg, Width};
use crate::timing::misalignment_penalty;

/// The registers of a list, lowest first, with [`slot::TARGET`] for the PC.
pub struct List(pub u16);

impl Iterator for List {
    type Item = u8;

    #[inline(always)]
    fn next(&mut self) -> Option<u8> {
        let register = std::num::NonZero::new(self.0)?.trailing_zeros() as u8;
        self.0 &= self.0 - 1;
        Some(if register == PC { slot::TARGET } else { register })
    }
}

/// The address to access, and the new value of the base register if it gets one.
pub type Resolved<W> = (W, Option<(Reg, W)>);

/// Works an address out. The ports carry its base and its offset.
#[inline(always)]
pub fn resolve<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: Address) -> Resolved<W> {
    if O::SEES_ALL {
        let offset = match address {
            Address::Register { rm, .. } => m.reg(rm),
            Address::Offset { offset, .. }
            | Address::PreIndexed { offset, .. }
            | Address::PostIndexed { offset, .. } => W::splat(offset),
        };
        m.port(1, offset);
    }
    resolve_block(m, address)
}

/// The same for a list of registers, whose instruction has no offset for the second port.
#[inline(always)]
pub fn resolve_block<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: Address) -> Resolved<W> {
    m.port(0, m.reg(address.base()));
    match address {
        Address::Offset { rn, offset } => (m.reg(rn) + offset, None),
        Address::Register { rn, rm, shift } => (m.reg(rn) + (m.reg(rm) << shift.into()), None),
        Address::PreIndexed { rn, offset } => (m.reg(rn) + offset, Some((rn, m.reg(rn) + offset))),
        Address::PostIndexed { rn, offset } => (m.reg(rn), Some((rn, m.reg(rn) + offset))),
    }
}

#[inline(always)]
fn write_back<W: Word, O: Observer>(m: &mut Cpu<W, O>, update: Option<(Reg, W)>) {
    if let Some((rn, value)) = update {
        m.set(rn, value);
    }
}

/// Whether the lanes share a public and aligned address: the case that must be fast.
#[inline(always)]
fn is_plain<W: Word>(address: W, width: Width) -> bool {
    address.is_uniform() && address.secret_bits() == 0 && address.first().is_multiple_of(width as u32)
}

/// Fails on a misaligned address where the silicon faults, and otherwise waits as long as it would.
#[inline(always)]
fn align<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: W, width: Width, strict: bool) -> Step {
    // The access itself reports a secret address.
    let excess = m.uniform((address & (width as u32 - 1)).with_secret_bits(0), Dependence::Address)?;
    if excess != 0 && (strict || !m.control.architecture.is_mainline()) {
        let (address, size) = (m.uniform(address, Dependence::Address)?, width as u32);
        return Err(m.fail(Kind::Misaligned, format_args!("a misaligned {size}-byte access at {address:#x}")));
    }
    m.idle(Class::Stall, misalignment_penalty(width, excess));
    Ok(())
}

#[inline(always)]
fn read_any<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: W, width: Width, strict: bool) -> Step<W> {
    W::outlined(
        #[inline(always)]
        move || {
            align(m, address, width, strict)?;
            m.load(address, width as u32)
        },
    )
}

#[inline(always)]
fn write_any<W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    address: W,
    width: Width,
    strict: bool,
    value: W,
) -> Step {
    W::outlined(
        #[inline(always)]
        move || {
            align(m, address, width, strict)?;
            m.store(address, width as u32, value)
        },
    )
}

#[inline(always)]
pub fn load<W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    width: Width,
    signed: bool,
    rt: Reg,
    address: Address,
) -> Step {
    let (address, update) = resolve(m, address);
    let value = match is_plain(address, width) {
        true => m.load_at(address.first(), width as u32)?,
        false => read_any(m, address, width, false)?,
    };
    write_back(m, update);
    m.set(rt, if signed { value.sign_extend(8 * width as u32) } else { value });
    m.tick(Class::Load);
    Ok(())
}

#[inline(always)]
pub fn store<W: Word, O: Observer>(m: &mut Cpu<W, O>, width: Width, rt: Reg, address: Address) -> Step {
    let (address, update) = resolve(m, address);
    match is_plain(address, width) {
        true => m.store_at(address.first(), width as u32, m.reg(rt))?,
        false => write_any(m, address, width, false, m.reg(rt))?,
    }
    write_back(m, update);
    m.tick(Class::Store);
    Ok(())
}

/// Moves one word a cycle between `registers` and rising addresses, which start as [`resolve`] says.
#[inline(always)]
pub fn words<const LOAD: bool, W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    registers: impl Iterator<Item = u8>,
    (start, mut update): Resolved<W>,
) -> Step {
    let (plain, first) = (is_plain(start, Width::Word), start.first());
    let mut offset = 0;
    for register in registers {
        if LOAD {
            let value = match plain {
                true => m.load_at(first.wrapping_add(offset), 4)?,
                false => read_any(m, start + offset, Width::Word, true)?,
            };
            m.set(register, value);
        } else if plain {
            m.store_at(first.wrapping_add(offset), 4, m.reg(register))?;
        } else {
            write_any(m, start + offset, Width::Word, true, m.reg(register))?;
        }
        write_back(m, update.take());
        m.tick(if LOAD { Class::Load } else { Class::Store });
        offset += 4;
    }
    Ok(())
}

/// Loads of the PC, and exclusive and ordered accesses.
#[inline(always)]
pub fn rare<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: Op) -> Step {
    match op {
        Op::LoadPc { address } => {
            let (address, update) = resolve(m, address);
            let target = read_any(m, address, Width::Word, true)?;
            write_back(m, update);
            branch::exchange(m, target)?;
        }
        Op::TableBranch { width, rn, rm, offset } => {
            m.port(0, m.reg(rn) + offset);
            m.port(1, m.reg(rm));
            let entry = read_any(m, m.reg(rn) + offset + m.reg(rm) * width as u32, width, false)?;
            branch::exchange(m, (entry << 1) + (m.pc | 1))?;
        }
        Op::StoreRelease { width, rt, address } => {
            let (address, _) = resolve(m, address);
            write_any(m, address, width, true, m.reg(rt))?;
        }
        Op::LoadExclusive { width, rt, address } | Op::LoadAcquire { width, rt, address } => {
            let (address, _) = resolve(m, address);
            let value = read_any(m, address, width, true)?;
            m.set(rt, value);
            m.control.exclusive |= matches!(op, Op::LoadExclusive { .. });
        }
        Op::StoreExclusive { width, rd, rt, address } => {
            let succeeds = std::mem::take(&mut m.control.exclusive);
            if succeeds {
                let (address, _) = resolve(m, address);
                write_any(m, address, width, true, m.reg(rt))?;
            }
            m.set(rd, W::splat((!succeeds).into()));
        }
        _ => unreachable!("{op:?} has an arm of its own"),
    }
    let stores = matches!(op, Op::StoreExclusive { .. } | Op::StoreRelease { .. });
    m.tick(if stores { Class::Store } else { Class::Load });
    Ok(())
}
