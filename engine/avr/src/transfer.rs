//! Loads and stores. The data moves in an instruction's last cycle.

use machine::{Class, Dependence, Observer, Step, Word};

use crate::Cpu;
use crate::family::Family;
use crate::io::IO_END;
use crate::op::{Kind, Op, Z};
use crate::timing::Timing;

#[inline(always)]
pub fn pointer<W: Word, O: Observer>(m: &Cpu<W, O>, low: u8) -> W {
    m.reg(low) | (m.reg(low + 1) << 8)
}

/// A pointer that moves leaks through its port and the address bus alone.
#[inline(always)]
fn move_pointer<W: Word, O: Observer>(m: &mut Cpu<W, O>, low: u8, value: W) {
    m.regs[usize::from(low % 32)] = value & 0xFF;
    m.regs[usize::from(low % 32) + 1] = (value >> 8) & 0xFF;
}

/// The address of any load or store but PUSH and POP. It moves the pointer, if the instruction does.
#[inline(always)]
fn address<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op, kind: Kind) -> W {
    let base = pointer(m, op.r);
    if !matches!(kind, Kind::Lds | Kind::Sts | Kind::In | Kind::Out) {
        m.port(0, base);
    }
    match kind {
        Kind::Load | Kind::Store => {
            m.port(1, W::splat(op.k));
            (base + op.k) & 0xFFFF
        }
        Kind::LoadIncrement | Kind::StoreIncrement => {
            move_pointer(m, op.r, base + 1);
            base
        }
        Kind::LoadDecrement | Kind::StoreDecrement => {
            move_pointer(m, op.r, base - 1);
            (base - 1) & 0xFFFF
        }
        _ => {
            m.pc += 2 * (kind.words() - 1);
            W::splat(op.k)
        }
    }
}

/// `kind` is that of `op`, passed apart so that it can be a constant.
#[inline(always)]
pub fn load<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op, kind: Kind) -> Step {
    let address = if kind == Kind::Pop { W::splat(shrink_stack(m)) } else { address(m, op, kind) };
    let quick = address.first() < IO_END && m.control.timing == Timing::Xmega;
    m.idle(Class::Stall, u32::from(op.cycles - 1).saturating_sub(quick.into()));
    let value = m.load(address, 1)?;
    m.set(op.d, value);
    m.tick(Class::Load);
    Ok(())
}

#[inline(always)]
pub fn store<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op, kind: Kind) -> Step {
    let address = if kind == Kind::Push { W::splat(grow_stack(m)?) } else { address(m, op, kind) };
    m.idle(Class::Stall, u32::from(op.cycles - 1));
    m.store(address, 1, m.reg(op.d))?;
    m.tick(Class::Store);
    Ok(())
}

/// The address at which to push a byte.
#[inline(always)]
pub fn grow_stack<W: Word, O: Observer>(m: &mut Cpu<W, O>) -> Step<u32> {
    let address = m.control.sp;
    m.control.sp = address.wrapping_sub(1);
    m.control.sp_half_written = None;
    m.check_stack(address.into())?;
    Ok(address.into())
}

/// The address from which to pop a byte.
#[inline(always)]
pub fn shrink_stack<W: Word, O: Observer>(m: &mut Cpu<W, O>) -> u32 {
    m.control.sp = m.control.sp.wrapping_add(1);
    m.control.sp.into()
}

#[inline(always)]
pub fn load_from_flash<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) -> Step {
    let page = if op.kind == Kind::Elpm { u32::from(m.control.rampz) << 16 } else { 0 };
    let address = pointer(m, Z) | page;
    m.port(0, address);
    m.idle(Class::Stall, 2);
    let value = m.load_flash(address, 1)?;
    if op.r == 1 {
        move_pointer(m, Z, address + 1);
        if op.kind == Kind::Elpm {
            m.control.rampz = m.uniform((address + 1) >> 16, Dependence::Address)? as u8;
        }
    }
    m.set(op.d, value);
    m.tick(Class::Load);
    Ok(())
}

/// SBI and CBI.
#[inline(always)]
pub fn change_io_bit<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) -> Step {
    m.idle(Class::Stall, u32::from(op.cycles - 1));
    // These reach only an ATmega's peripherals, of which none is modelled. Changing one bit counts as a write.
    let is_xmega = m.control.family == Family::Xmega;
    let old = if is_xmega { crate::io::read(m, op.d.into())? } else { W::splat(0) };
    let new = if op.kind == Kind::Sbi { old | (1 << op.r) } else { old & !(1 << op.r) };
    m.store_at(op.d.into(), 1, new)?;
    m.tick(Class::Store);
    Ok(())
}
