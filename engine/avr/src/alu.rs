//! Arithmetic and logic, with their flags.

use machine::{Class, Observer, Word};

use crate::Cpu;
use crate::flags::{CARRIES, CARRY, Overflow, TRANSFER, ZERO, note_overflow, note_result};
use crate::op::{Kind, Op};

/// The operands of a subtraction or xor. A register cancels itself, however secret it is.
#[inline(always)]
pub fn cancelling<W: Word>(op: &Op, a: W, b: W) -> (W, W) {
    if W::TAINTED && op.d == op.r { (W::splat(0), W::splat(0)) } else { (a, b) }
}

/// Takes the flags from the unmasked sum or difference of `a` and `b`, and returns its byte.
#[inline(always)]
fn arithmetic<W: Word, O: Observer>(m: &mut Cpu<W, O>, a: W, b: W, wide: W) -> W {
    m.regs[CARRY] = wide.bit(8);
    m.regs[CARRIES] = a ^ b ^ wide;
    note_result(m, wide & 0xFF, Overflow::Carries);
    wide & 0xFF
}

#[inline(always)]
pub fn add<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op, a: W, b: W, carry: W) -> W {
    if W::TAINTED && op.d == op.r {
        // LSL and ROL: seen as shifts, they move secret bits without spreading them.
        return arithmetic(m, W::splat(0), W::splat(0), (a << 1) | carry);
    }
    let wide = a + b + carry;
    // Only a run that is alone can be inspected or glitched between two instructions.
    if W::LANES > 1 && op.k == 1 {
        m.regs[CARRY] = wide >> 8;
        return wide & 0xFF;
    }
    arithmetic(m, a, b, wide)
}

#[inline(always)]
pub fn subtract<W: Word, O: Observer>(m: &mut Cpu<W, O>, (a, b): (W, W)) -> W {
    arithmetic(m, a, b, a - b)
}

/// Z stays set only if it was, so that it describes a number of several bytes.
#[inline(always)]
pub fn subtract_with_carry<W: Word, O: Observer>(m: &mut Cpu<W, O>, (a, b): (W, W)) -> W {
    let lower_bytes = m.regs[ZERO];
    let result = arithmetic(m, a, b, a - b - m.regs[CARRY]);
    m.regs[ZERO] = result | lower_bytes;
    result
}

#[inline(always)]
pub fn logic<W: Word, O: Observer>(m: &mut Cpu<W, O>, result: W) -> W {
    note_result(m, result, Overflow::Clear);
    result
}

#[inline(always)]
fn shift_right<W: Word, O: Observer>(m: &mut Cpu<W, O>, a: W, top: W) -> W {
    let result = (a >> 1) | top;
    m.regs[CARRY] = a & 1;
    note_overflow(m, result, (a & 1) ^ (top >> 7));
    result
}

/// The instructions with one register operand, which take one cycle.
#[inline(always)]
pub fn unary<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) {
    let (a, bit) = (m.reg(op.d), u32::from(op.r));
    let result = match op.kind {
        Kind::Com => {
            m.regs[CARRY] = W::splat(1);
            logic(m, a ^ 0xFF)
        }
        Kind::Neg => subtract(m, (W::splat(0), a)),
        Kind::Swap => ((a << 4) | (a >> 4)) & 0xFF,
        Kind::Inc | Kind::Dec => {
            let (step, overflowing) = if op.kind == Kind::Inc { (1, 0x7F) } else { (0xFF, 0x80) };
            let result = (a + step) & 0xFF;
            note_overflow(m, result, (a ^ overflowing).is_zero());
            result
        }
        Kind::Asr => shift_right(m, a, a & 0x80),
        Kind::Lsr => shift_right(m, a, W::splat(0)),
        Kind::Ror => shift_right(m, a, m.regs[CARRY] << 7),
        Kind::Bld => (a & !(1 << bit)) | (m.regs[TRANSFER] << bit),
        _ => {
            m.regs[TRANSFER] = a.bit(bit);
            m.operand(0, a);
            return m.tick(Class::Alu);
        }
    };
    m.operand(0, a);
    m.result(result);
    m.set(op.d, result);
    m.tick(Class::Alu);
}

/// ADIW and SBIW, which handle one byte in each cycle.
#[inline(always)]
pub fn add_to_pair<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) {
    let old = m.reg(op.d) | (m.reg(op.d + 1) << 8);
    let new = if op.kind == Kind::Adiw { old + op.k } else { old - op.k };
    m.regs[CARRY] = new.bit(16);
    let sign_change = if op.kind == Kind::Adiw { new & !old } else { old & !new };
    note_overflow(m, new >> 8, sign_change.bit(15));
    m.regs[ZERO] = new & 0xFFFF;
    for byte in 0..2 {
        let shift = 8 * u32::from(byte);
        m.operands(m.reg(op.d + byte), W::splat(op.k >> shift));
        m.result((new >> shift) & 0xFF);
        m.set(op.d + byte, (new >> shift) & 0xFF);
        m.tick(Class::Alu);
    }
}

/// The two cycles of any multiplication. `product` has 16 bits, and the fractional kinds double it.
#[inline(always)]
pub fn deliver_product<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op, product: W, fractional: bool) {
    m.operands(m.reg(op.d), m.reg(op.r));
    m.tick(Class::Multiply);
    write_product(m, product, fractional);
}

/// The one cycle of the extension's MUL. In its mode it adds the product to r2:r1:r0, and changes no flag.
#[inline(always)]
pub fn multiply_by_mode<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) {
    let (a, b) = (m.reg(op.d), m.reg(op.r));
    if m.accumulates() {
        return m.multiply_accumulate([a, b], 0, u8::BITS);
    }
    m.operands(a, b);
    write_product(m, a * b, false);
}

#[inline(always)]
fn write_product<W: Word, O: Observer>(m: &mut Cpu<W, O>, product: W, fractional: bool) {
    m.regs[CARRY] = product >> 15;
    let product = if fractional { (product << 1) & 0xFFFF } else { product };
    m.regs[ZERO] = product;
    let (low, high) = (product & 0xFF, product >> 8);
    m.result(low);
    m.result_high(high);
    m.set(0u8, low);
    m.set(1u8, high);
    m.tick(Class::Multiply);
}

#[inline(always)]
pub fn multiply_signed_or_fractional<W: Word, O: Observer>(m: &mut Cpu<W, O>, op: &Op) {
    let (a, b) = (m.reg(op.d), m.reg(op.r));
    let a = if op.kind == Kind::Fmul { a } else { a.sign_extend(8) };
    let b = if matches!(op.kind, Kind::Muls | Kind::Fmuls) { b.sign_extend(8) } else { b };
    deliver_product(m, op, (a * b) & 0xFFFF, !matches!(op.kind, Kind::Muls | Kind::Mulsu));
}
