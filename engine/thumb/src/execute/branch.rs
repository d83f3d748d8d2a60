//! Changes of the PC, on which all lanes must agree.

use machine::{Class, Dependence, Kind, Observer, Step, Word};

use crate::cortex::Cpu;

#[inline(always)]
fn jump<W: Word, O: Observer>(m: &mut Cpu<W, O>, target: u32) {
    m.pc = target;
    m.control.pipeline.flush();
}

#[inline(always)]
pub fn direct<W: Word, O: Observer>(m: &mut Cpu<W, O>, target: u32) {
    m.tick(Class::Branch);
    jump(m, target);
}

#[inline(always)]
pub fn conditional<W: Word, O: Observer>(m: &mut Cpu<W, O>, taken: W, target: u32) -> Step {
    if m.uniform(taken, Dependence::Branch)? == 1 {
        m.idle(Class::Stall, m.control.timing.refill());
        jump(m, target);
    }
    m.tick(Class::Branch);
    Ok(())
}

/// Jumps to an address whose bit 0 selects the instruction set. It takes no cycle of its own.
#[inline(always)]
pub fn exchange<W: Word, O: Observer>(m: &mut Cpu<W, O>, target: W) -> Step {
    let target = m.uniform(target, Dependence::Branch)?;
    if target % 2 == 0 {
        return Err(
            m.fail(Kind::Opcode, format_args!("a jump to {target:#x} leaves Thumb state: bit 0 is clear"))
        );
    }
    jump(m, target - 1);
    Ok(())
}
