//! The DSP and saturating instructions, on one lane. X25519 code hardly uses them, so they are not vectorised.

use crate::op::{Dsp, Overflow, Packing};

#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub value: u32,
    /// The low word of a 64-bit result, of which `value` is the high word.
    pub low: u32,
    /// Whether to set the Q flag.
    pub saturated: bool,
    /// The new GE bits, if [`sets_ge`].
    pub ge: u32,
}

/// The values of an instruction's registers, and the GE bits.
#[derive(Clone, Copy)]
pub struct Operands {
    pub d: u32,
    pub n: u32,
    pub m: u32,
    pub a: u32,
    pub ge: u32,
}

pub fn sets_ge(dsp: Dsp) -> bool {
    matches!(dsp, Dsp::Packed { overflow: Overflow::Wrap, .. })
}

pub fn multiplies(dsp: Dsp) -> bool {
    use Dsp::{MultiplyDual, MultiplyHalves, MultiplyTop, MultiplyWordByHalf};
    dsp.is_long()
        || matches!(
            dsp,
            MultiplyHalves { .. } | MultiplyWordByHalf { .. } | MultiplyDual { .. } | MultiplyTop { .. }
        )
}

pub fn can_saturate(dsp: Dsp) -> bool {
    use Dsp::{MultiplyDual, MultiplyHalves, MultiplyWordByHalf, Saturate, SaturateHalves, SaturatingAdd};
    matches!(
        dsp,
        SaturatingAdd { .. }
            | Saturate { .. }
            | SaturateHalves { .. }
            | MultiplyHalves { .. }
            | MultiplyWordByHalf { .. }
            | MultiplyDual { .. }
    )
}

/// Part number `index` of `word`, which has parts of `bits` bits.
fn part(word: u32, index: u32, bits: u32, signed: bool) -> i64 {
    let on_top = word << (32 - bits * (index + 1));
    if signed { (on_top as i32 >> (32 - bits)).into() } else { (on_top >> (32 - bits)).into() }
}

fn half(word: u32, top: bool) -> i64 {
    part(word, top.into(), 16, true)
}

fn whole(word: u32) -> i64 {
    (word as i32).into()
}

fn clamp(value: i64, bits: u32, signed: bool) -> i64 {
    if signed {
        value.clamp(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
    } else {
        value.clamp(0, (1 << bits) - 1)
    }
}

fn halves(bottom: i64, top: i64) -> u32 {
    (top as u32) << 16 | bottom as u32 & 0xFFFF
}

fn dual(n: u32, m: u32, subtract: bool, exchange: bool) -> i64 {
    let (bottom, top) = (half(n, false) * half(m, exchange), half(n, true) * half(m, !exchange));
    if subtract { bottom - top } else { bottom + top }
}

pub fn compute(dsp: Dsp, Operands { d, n, m, a, ge }: Operands) -> Outcome {
    let plain = |value| Outcome { value, ..Outcome::default() };
    let flagged = |value, saturated| Outcome { value, saturated, ..Outcome::default() };
    let wrapped = |sum: i64| flagged(sum as u32, sum != whole(sum as u32));
    let long = |addend: i64| {
        let sum = (u64::from(d) << 32 | u64::from(a)).wrapping_add_signed(addend);
        Outcome { value: (sum >> 32) as u32, low: sum as u32, ..Outcome::default() }
    };
    match dsp {
        Dsp::Packed { packing, signed, overflow } => packed(packing, signed, overflow, n, m),
        Dsp::Select => plain((0..4).map(|i| (if ge >> i & 1 == 1 { n } else { m }) & 0xFF << (8 * i)).sum()),
        Dsp::SaturatingAdd { double, subtract } => {
            let exact = whole(n) << u32::from(double);
            let term = clamp(exact, 32, true);
            let sum = if subtract { whole(m) - term } else { whole(m) + term };
            let result = clamp(sum, 32, true);
            flagged(result as u32, term != exact || result != sum)
        }
        Dsp::Saturate { signed, bits, right, amount } => {
            let exact = if right { whole(n) >> amount } else { whole(n << amount) };
            let result = clamp(exact, bits.into(), signed);
            flagged(result as u32, result != exact)
        }
        Dsp::SaturateHalves { signed, bits } => {
            let exact = [half(n, false), half(n, true)];
            let result = exact.map(|value| clamp(value, bits.into(), signed));
            flagged(halves(result[0], result[1]), result != exact)
        }
        Dsp::PackHalves { top_bottom: false, amount } => plain(n & 0xFFFF | m << amount & 0xFFFF_0000),
        Dsp::PackHalves { top_bottom: true, amount } => {
            plain(halves(whole(m) >> if amount == 0 { 32 } else { amount }, half(n, true)))
        }
        Dsp::ExtendBytePair { signed, rotation } => {
            let byte = |index| part(m.rotate_right(rotation.into()), index, 8, signed);
            plain(halves(half(n, false) + byte(0), half(n, true) + byte(2)))
        }
        Dsp::MultiplyHalves { top_n, top_m } => wrapped(half(n, top_n) * half(m, top_m) + whole(a)),
        Dsp::MultiplyWordByHalf { top_m } => wrapped(((whole(n) * half(m, top_m)) >> 16) + whole(a)),
        Dsp::MultiplyDual { subtract, exchange } => wrapped(dual(n, m, subtract, exchange) + whole(a)),
        Dsp::MultiplyTop { subtract, round } => {
            let product = whole(n) * whole(m);
            let sum = (whole(a) << 32 | i64::from(round) << 31).wrapping_add(if subtract {
                -product
            } else {
                product
            });
            plain((sum >> 32) as u32)
        }
        Dsp::SumOfDifferences => {
            let sum: u64 = (0..4).map(|i| part(n, i, 8, false).abs_diff(part(m, i, 8, false))).sum();
            plain(a.wrapping_add(sum as u32))
        }
        Dsp::LongHalves { top_n, top_m } => long(half(n, top_n) * half(m, top_m)),
        Dsp::LongDual { subtract, exchange } => long(dual(n, m, subtract, exchange)),
    }
}

fn packed(packing: Packing, signed: bool, overflow: Overflow, n: u32, m: u32) -> Outcome {
    // Bit i of `subtractions` says that part i is a difference.
    let (bits, m, subtractions) = match packing {
        Packing::Add8 => (8, m, 0b0000),
        Packing::Sub8 => (8, m, 0b1111),
        Packing::Add16 => (16, m, 0b00),
        Packing::Sub16 => (16, m, 0b11),
        Packing::AddSubExchanged => (16, m.rotate_right(16), 0b01),
        Packing::SubAddExchanged => (16, m.rotate_right(16), 0b10),
    };
    let mut outcome = Outcome::default();
    for i in 0..32 / bits {
        let subtract = subtractions >> i & 1 == 1;
        let (left, right) = (part(n, i, bits, signed), part(m, i, bits, signed));
        let exact = if subtract { left - right } else { left + right };
        let result = match overflow {
            Overflow::Wrap => exact,
            Overflow::Saturate => clamp(exact, bits, signed),
            Overflow::Halve => exact >> 1,
        };
        outcome.value |= (result as u32 & ((1 << bits) - 1)) << (bits * i);
        if exact >= if signed || subtract { 0 } else { 1 << bits } {
            outcome.ge |= ((1 << (bits / 8)) - 1) << (i * bits / 8);
        }
    }
    outcome
}
