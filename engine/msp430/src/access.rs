//! Operands in memory. An access drives the buses and leaves its last cycle for the caller to end.
//!
//! With `PLAIN`, the access is a word and is inlined. All others share one copy of the code.

use machine::{Class, Observer, Step, Word};

use crate::instruction::{ADDRESS_MASK, Operand, SP, Size};
use crate::{Cpu, cache, multiplier};

/// The address of an operand in memory, whose base and offset go to the ports. `@Rn+` takes its step.
#[inline(always)]
pub fn address<W: Word, O: Observer>(m: &mut Cpu<W, O>, operand: Operand, size: Size) -> W {
    match operand {
        Operand::Indirect { base, increment } => {
            let address = m.reg(base);
            m.port(0, address);
            if increment {
                let step = if base == SP { size.bytes().max(2) } else { size.bytes() };
                m.set(base, (address + step) & ADDRESS_MASK);
            }
            address
        }
        Operand::Indexed { base, offset, classic } => {
            let base = m.reg(base);
            m.port(0, base);
            m.port(1, W::splat(offset & ADDRESS_MASK));
            let high =
                if classic { (W::splat(0xFFFF) - base).sar(31) & 0xF_0000 } else { W::splat(0xF_0000) };
            (base + offset) & (high | 0xFFFF)
        }
        Operand::Symbolic(address) | Operand::Absolute(address) => W::splat(address),
        Operand::Register(_) | Operand::Constant(_) | Operand::Immediate(_) => unreachable!("not in memory"),
    }
}

/// The chip ignores the low bit of a word's address.
#[inline(always)]
fn align<W: Word>(address: W, bytes: u32) -> W {
    address & !(bytes - 1)
}

#[inline(always)]
fn is_multiplier<W: Word>(address: W) -> bool {
    multiplier::ADDRESSES.contains(&address.first()) && address.is_uniform() && address.secret_bits() == 0
}

#[inline(always)]
fn read_once<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: W, bytes: u32) -> Step<W> {
    let address = align(address, bytes);
    if !is_multiplier(address) {
        return m.load(address, bytes);
    }
    let value = multiplier::read(m, address.first(), bytes)?;
    m.load_bus(address, value);
    Ok(value)
}

#[inline(always)]
fn write_once<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: W, bytes: u32, value: W) -> Step<Class> {
    let address = align(address, bytes);
    if !is_multiplier(address) {
        return m.store(address, bytes, value).map(|()| Class::Store);
    }
    let value = value & ((1 << (8 * bytes)) - 1);
    m.store_bus(address, value);
    multiplier::write(m, address.first(), bytes, value)
}

#[inline(always)]
pub fn read<W: Word, O: Observer, const PLAIN: bool>(m: &mut Cpu<W, O>, address: W, size: Size) -> Step<W> {
    if PLAIN { read_once(m, address, 2) } else { read_any(m, address, size) }
}

/// Returns the class of its last cycle.
#[inline(always)]
pub fn write<W: Word, O: Observer, const PLAIN: bool>(
    m: &mut Cpu<W, O>,
    address: W,
    size: Size,
    value: W,
) -> Step<Class> {
    if PLAIN { write_once(m, address, 2, value) } else { write_any(m, address, size, value) }
}

pub fn read_any<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: W, size: Size) -> Step<W> {
    W::outlined(
        #[inline(always)]
        move || {
            let mut value = W::splat(0);
            for word in 0..size.words() {
                if word > 0 {
                    m.tick(Class::Load);
                }
                let address = (address + 2 * word) & ADDRESS_MASK;
                cache::read(m, address)?;
                value = value | read_once(m, address, size.bytes().min(2))? << (16 * word);
            }
            Ok(value & size.mask())
        },
    )
}

pub fn write_any<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: W, size: Size, value: W) -> Step<Class> {
    W::outlined(
        #[inline(always)]
        move || {
            let mut class = Class::Store;
            for word in 0..size.words() {
                if word > 0 {
                    m.tick(class);
                }
                class = write_once(
                    m,
                    (address + 2 * word) & ADDRESS_MASK,
                    size.bytes().min(2),
                    value >> (16 * word),
                )?;
            }
            Ok(class)
        },
    )
}
