//! Results and flags. Operands arrive cut to their size, and results leave so.

use machine::{Observer, Word};

use crate::Cpu;
use crate::instruction::{ADDRESS_MASK, Binary, Condition, Size, Unary};
use crate::registers::{CARRY, NONZERO, OVERFLOW, SIGN};

/// `overflow` has V in the sign bit of `size`.
#[inline(always)]
fn set_flags<W: Word, O: Observer>(m: &mut Cpu<W, O>, size: Size, result: W, carry: W, overflow: W) -> W {
    m.regs[CARRY] = carry;
    m.regs[NONZERO] = result;
    m.regs[SIGN] = result << (32 - size.bits());
    m.regs[OVERFLOW] = overflow << (32 - size.bits());
    result
}

/// `same` says that both operands are one register, which taint cannot tell from their values.
#[inline(always)]
pub fn binary<W: Word, O: Observer>(
    m: &mut Cpu<W, O>,
    kind: Binary,
    size: Size,
    [mut source, mut destination]: [W; 2],
    same: bool,
) -> W {
    use Binary::*;
    // V after XOR says that both were negative, so it stays secret even where the result is not.
    let both = source & destination;
    if W::TAINTED && same && matches!(kind, Sub | Subc | Cmp | Xor | Bic) {
        (source, destination) = (source.with_secret_bits(0), destination.with_secret_bits(0));
    }
    let (addend, carry) = match kind {
        Mov => return source,
        Bic => return destination & !source,
        Bis => return destination | source,
        And | Bit | Xor => {
            let (result, overflow) =
                if kind == Xor { (source ^ destination, both) } else { (both, W::splat(0)) };
            return set_flags(m, size, result, result.is_zero() ^ 1, overflow);
        }
        Dadd => {
            let sum = W::zip([source, destination, m.regs[CARRY]], |inputs| decimal_sum(inputs, size));
            return set_flags(m, size, sum & size.mask(), sum.bit(size.bits()), W::splat(0));
        }
        Add => (source, W::splat(0)),
        Addc => (source, m.regs[CARRY]),
        Sub | Cmp => (source ^ size.mask(), W::splat(1)),
        Subc => (source ^ size.mask(), m.regs[CARRY]),
    };
    let shifts = W::TAINTED && same && matches!(kind, Add | Addc);
    let sum = if shifts { destination << 1 | carry } else { destination + addend + carry };
    set_flags(m, size, sum & size.mask(), sum >> size.bits(), (sum ^ destination) & (sum ^ addend))
}

/// The sum of two numbers in binary-coded decimal, with the carry above it.
fn decimal_sum([a, b, mut carry]: [u32; 3], size: Size) -> u32 {
    let mut sum = 0;
    for shift in (0..size.bits()).step_by(4) {
        let digit = (a >> shift & 15) + (b >> shift & 15) + carry;
        carry = u32::from(digit > 9);
        sum |= ((digit + 6 * carry) & 15) << shift;
    }
    sum | carry << size.bits()
}

/// SXT fills all 20 bits, whatever its size: a store to memory drops the rest.
#[inline(always)]
pub fn unary<W: Word, O: Observer>(m: &mut Cpu<W, O>, kind: Unary, size: Size, value: W) -> W {
    let (top, zero) = (size.bits() - 1, W::splat(0));
    let (result, carry) = match kind {
        Unary::Swpb => return (value & 0xF_0000) | (value & 0xFF) << 8 | (value >> 8 & 0xFF),
        Unary::Sxt => (value.sign_extend(8) & ADDRESS_MASK, (value & 0xFF).is_zero() ^ 1),
        Unary::Rrc => (value >> 1 | m.regs[CARRY] << top, value & 1),
        Unary::Rra => (value >> 1 | (value & 1 << top), value & 1),
        Unary::Rru => (value >> 1, value & 1),
        Unary::Rla => (value << 1 & size.mask(), value >> top),
    };
    set_flags(m, size, result, carry, zero)
}

#[inline(always)]
pub fn holds<W: Word, O: Observer>(m: &Cpu<W, O>, condition: Condition) -> W {
    match condition {
        Condition::NotZero => m.regs[NONZERO].is_zero() ^ 1,
        Condition::Zero => m.regs[NONZERO].is_zero(),
        Condition::NoCarry => m.regs[CARRY] ^ 1,
        Condition::Carry => m.regs[CARRY],
        Condition::Negative => m.regs[SIGN] >> 31,
        Condition::GreaterOrEqual => !(m.regs[SIGN] ^ m.regs[OVERFLOW]) >> 31,
        Condition::Less => (m.regs[SIGN] ^ m.regs[OVERFLOW]) >> 31,
        Condition::Always => W::splat(1),
    }
}
