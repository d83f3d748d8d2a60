//! The ALU, the barrel shifter and the multiplier.

use machine::{Class, Dependence, Observer, Step, Word};

use super::{Gate, flags};
use crate::cortex::{Cpu, slot};
use crate::dsp::{self, Operands, Outcome};
use crate::op::{Alu, Dsp, Op, Operand, Reg, SetFlags, Shift, Unary, Width, ZERO};
use crate::timing::{division_penalty, multiplication_penalty};

/// The cycle in which two operands become one result.
#[inline(always)]
fn retire<W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    gate: Gate,
    class: Class,
    operands: [W; 2],
    rd: Reg,
    result: W,
) {
    m.compute(operands, result);
    if rd != ZERO {
        gate.set(m, rd, result);
    }
    m.tick(class);
}

#[inline(always)]
fn retire_long<W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    gate: Gate,
    operands: [W; 2],
    to: [Reg; 2],
    low: W,
    high: W,
) {
    m.compute(operands, low);
    m.result_high(high);
    gate.set(m, to[0], low);
    gate.set(m, to[1], high);
    m.tick(Class::Multiply);
}

/// The carry out of `sum`, which is `a + b` plus 0 or 1.
#[inline(always)]
fn carry_of<W: Word>(a: W, b: W, sum: W) -> W {
    ((a & b) | ((a | b) & !sum)) >> 31
}

/// The shifted value and the last bit shifted out. `amount` is 1 to 32.
#[inline(always)]
fn shift_by_constant<W: Word>(value: W, shift: Shift, amount: u32, carry: W) -> (W, W) {
    let nearly = amount - 1;
    match shift {
        Shift::Lsl => (value << nearly << 1, value << nearly >> 31),
        Shift::Lsr => (value >> nearly >> 1, value.bit(nearly)),
        Shift::Asr => (value.sar(nearly).sar(1), value.bit(nearly)),
        Shift::Ror => (value.rotate_right(amount), value.bit(nearly)),
        Shift::Rrx => ((value >> 1) | (carry << 31), value & 1),
    }
}

/// The same for any `amount`.
#[inline(always)]
fn shift_by<W: Word>(value: W, shift: Shift, amount: u32, carry: W) -> (W, W) {
    let amount = match (shift, amount) {
        (_, 0) => return (value, carry),
        (Shift::Lsl | Shift::Lsr, 33..) => return (W::splat(0), W::splat(0)),
        (Shift::Ror, _) => (amount - 1) % 32 + 1,
        _ => amount.min(32),
    };
    shift_by_constant(value, shift, amount, carry)
}

#[inline(always)]
pub fn data<W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    gate: Gate,
    alu: Alu,
    flags: SetFlags,
    rd: Reg,
    rn: Reg,
    operand: Operand,
) {
    let (mut a, old_carry) = (m.reg(rn), m.reg(slot::CARRY));
    // The bus carries the register as it was read, since the shifter comes after it.
    let (on_bus, (mut b, mut carry)) = match operand {
        Operand::Register(rm) => (m.reg(rm), (m.reg(rm), old_carry)),
        Operand::Constant { value, rotated } => {
            (W::splat(value), (W::splat(value), if rotated { W::splat(value >> 31) } else { old_carry }))
        }
        Operand::Shifted { rm, shift, amount } => {
            (m.reg(rm), shift_by_constant(m.reg(rm), shift, amount.into(), old_carry))
        }
    };
    let operands = [a, on_bus];
    let cancels = matches!(alu, Alu::Eor | Alu::Bic | Alu::Orn | Alu::Sub | Alu::Sbc | Alu::Rsb);
    if W::TAINTED && cancels && operand == Operand::Register(rn) {
        (a, b) = (a.with_secret_bits(0), b.with_secret_bits(0));
    }
    let sets_flags = gate.sets(flags);
    let result = match alu {
        Alu::And => a & b,
        Alu::Bic => a & !b,
        Alu::Orr => a | b,
        Alu::Orn => a | !b,
        Alu::Eor => a ^ b,
        _ => {
            let (a, b, carry_in) = match alu {
                Alu::Add => (a, b, W::splat(0)),
                Alu::Adc => (a, b, old_carry),
                Alu::Sub => (a, !b, W::splat(1)),
                Alu::Sbc => (a, !b, old_carry),
                _ => (!a, b, W::splat(1)),
            };
            let mut sum = a + b + carry_in;
            if W::TAINTED {
                // Either order of adding may show that a bit is public.
                sum = sum.with_secret_bits(sum.secret_bits() & (a + (b + carry_in)).secret_bits());
            }
            if sets_flags {
                carry = if W::LANES == 1 && !W::TAINTED {
                    let wide = u64::from(a.first()) + u64::from(b.first()) + u64::from(carry_in.first());
                    W::splat((wide >> 32) as u32)
                } else {
                    carry_of(a, b, sum)
                };
                if !gate.only_carry {
                    gate.set_flag(m, slot::OVERFLOW, (a ^ sum) & (b ^ sum));
                }
            }
            sum
        }
    };
    if sets_flags {
        flags::set_negative_and_zero(m, gate, result);
        gate.set_flag(m, slot::CARRY, carry);
    }
    retire(m, gate, Class::Alu, operands, rd, result);
}

#[inline(always)]
pub fn extend<W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    gate: Gate,
    width: Width,
    signed: bool,
    [rd, rn, rm]: [Reg; 3],
    rotation: u8,
) {
    let (a, b, unused) = (m.reg(rn), m.reg(rm), 32 - 8 * width as u32);
    let on_top = b.rotate_right(rotation.into()) << unused;
    let extended = if signed { on_top.sar(unused) } else { on_top >> unused };
    retire(m, gate, Class::Alu, [a, b], rd, a + extended);
}

#[inline(always)]
pub fn multiply<W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    gate: Gate,
    flags: SetFlags,
    rd: Reg,
    rn: Reg,
    rm: Reg,
) {
    let (a, b) = (m.reg(rn), m.reg(rm));
    let product = a * b;
    if gate.sets(flags) {
        flags::set_negative_and_zero(m, gate, product);
    }
    retire(m, gate, Class::Multiply, [a, b], rd, product);
}

/// In the extension's mode, MULS adds its 64-bit product to r5:r4:r3, and changes nothing else.
#[inline(always)]
pub fn multiply_by_mode<W: Word, O: Observer>(m: &mut Cpu<W, O>, gate: Gate, rd: Reg, rn: Reg) {
    const LOWEST_ACCUMULATOR: usize = 3;
    if m.accumulates() {
        m.multiply_accumulate([m.reg(rn), m.reg(rd)], LOWEST_ACCUMULATOR, u32::BITS);
    } else {
        multiply(m, gate, SetFlags::Always, rd, rn, rd);
    }
}

#[inline(always)]
pub fn umaal<W: Word, O: Observer>(m: &mut Cpu<W, O>, gate: Gate, low: Reg, high: Reg, rn: Reg, rm: Reg) {
    let (a, b, first, second) = (m.reg(rn), m.reg(rm), m.reg(low), m.reg(high));
    let (bottom, top) = a.mul_wide(b);
    let partial = bottom + first;
    let sum = partial + second;
    let top = top + carry_of(bottom, first, partial) + carry_of(partial, second, sum);
    retire_long(m, gate, [a, b], [low, high], sum, top);
}

#[inline(always)]
pub fn multiply_long<W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    gate: Gate,
    signed: bool,
    accumulate: bool,
    [low, high]: [Reg; 2],
    rn: Reg,
    rm: Reg,
) {
    let (a, b) = (m.reg(rn), m.reg(rm));
    let (mut bottom, mut top) = a.mul_wide(b);
    if signed {
        top = top - (a.sar(31) & b) - (b.sar(31) & a);
    }
    if accumulate {
        let sum = bottom + m.reg(low);
        top = top + m.reg(high) + carry_of(bottom, m.reg(low), sum);
        bottom = sum;
    }
    retire_long(m, gate, [a, b], [low, high], bottom, top);
}

#[inline(always)]
pub fn less_common<W: Word, O: Observer>(m: &mut Cpu<W, O>, gate: Gate, op: Op) -> Step {
    let (class, operands, rd, result) = match op {
        Op::ShiftByRegister { shift, flags, rd, rn, rm } => {
            let (result, carry) = shift_by_register(m.reg(rn), shift, m.reg(rm) & 0xFF, m.reg(slot::CARRY));
            if gate.sets(flags) {
                flags::set_negative_and_zero(m, gate, result);
                gate.set_flag(m, slot::CARRY, carry);
            }
            (Class::Alu, [m.reg(rn), m.reg(rm)], rd, result)
        }
        Op::MoveTop { rd, value } => {
            let top = W::splat(u32::from(value) << 16);
            (Class::Alu, [m.reg(rd), top], rd, (m.reg(rd) & 0xFFFF) | top)
        }
        Op::ExtractBits { signed, rd, rn, lsb, bits } => {
            let (on_top, unused) = (m.reg(rn) << u32::from(32 - lsb - bits), u32::from(32 - bits));
            (
                Class::Alu,
                [W::splat(0), m.reg(rn)],
                rd,
                if signed { on_top.sar(unused) } else { on_top >> unused },
            )
        }
        Op::InsertBits { rd, rn, lsb, bits } => {
            let field = u32::MAX >> (32 - bits) << lsb;
            (
                Class::Alu,
                [m.reg(rd), m.reg(rn)],
                rd,
                (m.reg(rd) & !field) | ((m.reg(rn) << lsb.into()) & field),
            )
        }
        Op::Unary { unary, rd, rm } => {
            (Class::Alu, [W::splat(0), m.reg(rm)], rd, rearrange(unary, m.reg(rm)))
        }
        Op::MultiplyAdd { subtract, rd, rn, rm, ra } => {
            let product = m.reg(rn) * m.reg(rm);
            let result = if subtract { m.reg(ra) - product } else { m.reg(ra) + product };
            (Class::Multiply, [m.reg(rn), m.reg(rm)], rd, result)
        }
        Op::MultiplyLongInSteps { signed, accumulate, low, high, rn, rm } => {
            let factors = [m.reg(rn), m.reg(rm)];
            // The chip's own rule is not published, so any secret bit of any operand is a finding.
            let addends = if accumulate { [m.reg(low), m.reg(high)] } else { factors };
            let secret = factors.iter().chain(&addends).fold(0, |bits, word| bits | word.secret_bits());
            let penalty = multiplication_penalty(signed, accumulate, factors).with_secret_bits(secret);
            let penalty = m.uniform(penalty, Dependence::VariableTime)?;
            m.idle(Class::Multiply, penalty);
            multiply_long(m, gate, signed, accumulate, [low, high], rn, rm);
            return Ok(());
        }
        Op::Divide { signed, rd, rn, rm } => {
            let operands = [m.reg(rn), m.reg(rm)];
            let penalty = W::zip(operands, |[a, b]| division_penalty(signed, a, b));
            let penalty = m.uniform(penalty, Dependence::VariableTime)?;
            m.idle(Class::Multiply, penalty);
            (Class::Multiply, operands, rd, W::zip(operands, |[a, b]| quotient(signed, a, b)))
        }
        Op::Dsp { dsp, rd, rn, rm, ra } => {
            let operands = [m.reg(rn), m.reg(rm)];
            (
                if dsp::multiplies(dsp) { Class::Multiply } else { Class::Alu },
                operands,
                rd,
                signal_processing(m, gate, dsp, rd, operands, ra),
            )
        }
        _ => unreachable!("{op:?} has an arm of its own"),
    };
    retire(m, gate, class, operands, rd, result);
    Ok(())
}

#[inline(always)]
fn shift_by_register<W: Word>(value: W, shift: Shift, amount: W, carry: W) -> (W, W) {
    if amount.is_uniform() && amount.secret_bits() == 0 {
        return shift_by(value, shift, amount.first(), carry);
    }
    let one =
        |[value, amount, carry]: [u32; 3]| shift_by(lanes::One(value), shift, amount, lanes::One(carry));
    let inputs = [value, amount, carry];
    (W::zip(inputs, |lane| one(lane).0.0), W::zip(inputs, |lane| one(lane).1.0) & 1)
}

/// Exchanges the bits in `mask` with those `distance` above them.
#[inline(always)]
fn exchange_bits<W: Word>(value: W, mask: u32, distance: u32) -> W {
    ((value & mask) << distance) | ((value >> distance) & mask)
}

#[inline(always)]
fn rearrange<W: Word>(unary: Unary, value: W) -> W {
    let within_halves = exchange_bits(value, 0x00FF_00FF, 8);
    match unary {
        Unary::Rev16 => within_halves,
        Unary::Revsh => within_halves.sign_extend(16),
        Unary::Rev => within_halves.rotate_right(16),
        Unary::Rbit => {
            let nibbles = exchange_bits(within_halves.rotate_right(16), 0x0F0F_0F0F, 4);
            exchange_bits(exchange_bits(nibbles, 0x3333_3333, 2), 0x5555_5555, 1)
        }
        Unary::Clz => W::zip([value], |[value]| value.leading_zeros()) & 63,
    }
}

/// Division by zero gives zero, since its trap is off after reset.
fn quotient(signed: bool, dividend: u32, divisor: u32) -> u32 {
    match divisor {
        0 => 0,
        _ if signed => (dividend as i32).wrapping_div(divisor as i32) as u32,
        _ => dividend / divisor,
    }
}

/// Writes all that a DSP instruction writes except `rd`, and returns the value for that.
#[inline(always)]
fn signal_processing<W: Word, O: Observer>(
    cpu: &mut Cpu<W, O>,
    gate: Gate,
    dsp: Dsp,
    rd: Reg,
    [n, m]: [W; 2],
    ra: Reg,
) -> W {
    // What the instruction does not read is left out, so that it cannot make the result secret.
    let d = cpu.reg(if dsp.is_long() { rd } else { ZERO });
    let inputs = [d, n, m, cpu.reg(ra), cpu.reg(if dsp == Dsp::Select { slot::GE } else { ZERO })];
    if dsp::can_saturate(dsp) {
        let saturated = lane_by_lane(dsp, inputs, |outcome| outcome.saturated.into()) & 1;
        gate.set_flag(cpu, slot::SATURATED, cpu.reg(slot::SATURATED) | saturated);
    }
    if dsp::sets_ge(dsp) {
        gate.set_flag(cpu, slot::GE, lane_by_lane(dsp, inputs, |outcome| outcome.ge) & 15);
    }
    if dsp.is_long() {
        let low = lane_by_lane(dsp, inputs, |outcome| outcome.low);
        // The first result bus is kept for `rd`, so here the two halves change places.
        cpu.result_high(low);
        gate.set(cpu, ra, low);
    }
    lane_by_lane(dsp, inputs, |outcome| outcome.value)
}

fn lane_by_lane<W: Word>(dsp: Dsp, inputs: [W; 5], pick: fn(Outcome) -> u32) -> W {
    W::zip(inputs, |[d, n, m, a, ge]| pick(dsp::compute(dsp, Operands { d, n, m, a, ge })))
}
