//! The MPY32 in integer mode (TI SLAU367, chapter 5).
//!
//! On silicon a result that is read too early, or an operand that is replaced too early, gives wrong data
//! without a stall. Here results are computed at once, and both are errors.

use std::ops::Range;

use machine::{Class, Dependence, Kind, Observer, Step, Stop, Word};

use crate::Cpu;
use crate::registers::MULTIPLIER;
use crate::timing::Timing;

pub const ADDRESSES: Range<u32> = 0x4C0..0x4EE;

const MPY: u32 = 0x4C0;
const OP2: u32 = 0x4C8;
const RESLO: u32 = 0x4CA;
const RESHI: u32 = 0x4CC;
const SUMEXT: u32 = 0x4CE;
const MPY32L: u32 = 0x4D0;
const OP2L: u32 = 0x4E0;
const OP2H: u32 = 0x4E2;
const RES0: u32 = 0x4E4;
const MPY32CTL0: u32 = 0x4EC;

// Places in `Machine::regs`, of 32 bits each.
const FIRST: usize = MULTIPLIER;
const SECOND: usize = MULTIPLIER + 1;
const LOW: usize = MULTIPLIER + 2;
const HIGH: usize = MULTIPLIER + 3;
const EXTENSION: usize = MULTIPLIER + 4;
const CARRY: usize = MULTIPLIER + 5;

// The bits of MPY32CTL0.
const FRACTIONAL_OR_SATURATING: u32 = 0x0C;
const SIGNED: u32 = 0x10;
const ACCUMULATES: u32 = 0x20;
const WIDE_FIRST: u32 = 0x40;
const WIDE_SECOND: u32 = 0x80;
const DELAYS_WRITES: u32 = 0x100;
const DELAYS_FOR_32_BITS: u32 = 0x200;

const NAMES: [&str; 5] = ["RES0", "RES1", "RES2", "RES3", "the carry"];
/// The cycles until each of those is valid, from the write of OP2, OP2L or OP2H.
type Latencies = [u64; 5];
const NARROW: Latencies = [3, 3, 4, 4, 3];
const MIXED: Latencies = [3, 5, 6, 7, 7];
const MIXED_FROM_OP2H: Latencies = [0, 3, 4, 4, 4];
const WIDE: Latencies = [3, 8, 10, 11, 11];
const WIDE_FROM_OP2H: Latencies = [0, 3, 5, 6, 6];

/// The time at which a word is valid if nothing says what it holds.
const NEVER: u64 = u64::MAX;

#[derive(Clone, Default)]
pub struct Multiplier {
    /// This chip has only the registers below this address.
    end: u32,
    settings: u32,
    /// The cycle from which each of `NAMES` may be read.
    ready: [u64; 5],
    /// The cycle from which the next operation may be set up.
    free: u64,
    awaits_op2h: bool,
}

impl Multiplier {
    pub fn new(timing: Timing) -> Self {
        let end = match timing {
            Timing::Cpux | Timing::Fram16Mhz => ADDRESSES.end,
            Timing::Series1 => MPY32L,
            Timing::Series1Mac => ADDRESSES.start,
        };
        Self { end, ..Self::default() }
    }

    #[inline]
    fn has(&self, setting: u32) -> bool {
        self.settings & setting != 0
    }
}

#[cold]
fn misuse<W: Word, O: Observer>(m: &mut Cpu<W, O>, message: &str) -> Stop {
    m.fail(Kind::Multiplier, format_args!("{message}"))
}

#[cold]
fn missing<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32) -> Stop {
    let what = match m.control.timing {
        Timing::Series1Mac => "the peripheral multiplier, which the multiply-accumulate extension replaces",
        _ => "the multiplier for 32-bit products, which a series-1 MSP430 does not have",
    };
    m.fail(Kind::Missing, format_args!("{address:#x} is a register of {what}"))
}

#[cold]
fn early_read<W: Word, O: Observer>(m: &mut Cpu<W, O>, word: usize) -> Stop {
    let (state, name) = (&m.control.multiplier, NAMES[word]);
    let when = match state.ready[word] {
        _ if state.awaits_op2h && word > 0 => "before OP2H was written".to_owned(),
        NEVER => "after an operation that leaves it undefined".to_owned(),
        ready => format!("{} too early", cycles(ready - m.cycles)),
    };
    misuse(m, &format!("{name} of the multiplier was read {when}"))
}

fn cycles(count: u64) -> String {
    format!("{count} cycle{}", if count == 1 { "" } else { "s" })
}

#[inline(always)]
fn half<W: Word>(value: W, upper: bool) -> W {
    if upper { value >> 16 } else { value & 0xFFFF }
}

#[inline(always)]
fn with_half<W: Word>(old: W, upper: bool, value: W) -> W {
    if upper { (old & 0xFFFF) | value << 16 } else { (old & !0xFFFF) | value }
}

/// Which word of the result a register is.
#[inline]
fn result_word(register: u32) -> usize {
    (register - if register < RES0 { RESLO } else { RES0 }) as usize / 2
}

#[inline(always)]
pub fn read<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, bytes: u32) -> Step<W> {
    let (state, register) = (&m.control.multiplier, address & !1);
    if address >= state.end {
        return Err(missing(m, address));
    }
    let (value, word) = match register {
        // RES0 is valid before OP2H arrives, and does not depend on it.
        RESLO | RES0 if state.awaits_op2h => {
            let sum = m.regs[LOW] * u32::from(state.has(ACCUMULATES));
            (half(sum + m.regs[FIRST] * m.regs[SECOND], false), Some(0))
        }
        RESLO | RESHI | RES0..MPY32CTL0 => {
            let word = result_word(register);
            (half(m.regs[LOW + word / 2], word % 2 == 1), Some(word))
        }
        SUMEXT => (m.regs[EXTENSION], Some(4)),
        MPY32CTL0 => (m.regs[CARRY] | state.settings, Some(4)),
        OP2 | OP2L | OP2H => (half(m.regs[SECOND], register == OP2H), None),
        _ => (half(m.regs[FIRST], register > MPY32L && register & 2 != 0), None),
    };
    match word {
        Some(word) if m.cycles < state.ready[word] => Err(early_read(m, word)),
        _ if bytes == 1 => Ok(value >> (8 * (address & 1)) & 0xFF),
        _ => Ok(value),
    }
}

/// Returns the class of the cycle.
pub fn write<W: Word, O: Observer>(m: &mut Cpu<W, O>, address: u32, bytes: u32, value: W) -> Step<Class> {
    W::outlined(
        #[inline(always)]
        move || {
            let state = &m.control.multiplier;
            if address >= state.end {
                return Err(missing(m, address));
            }
            if (m.cycles < state.free || state.awaits_op2h) && address != OP2H {
                hold_write(m)?;
            }
            let settings = m.control.multiplier.settings;
            let settings = match address {
                _ if address & 1 != 0 || (bytes == 1 && matches!(address, RESLO | RESHI | RES0..)) => {
                    return Err(misuse(m, "a byte write to this register of the multiplier is not modelled"));
                }
                MPY..OP2 => settings & !0x70 | (address - MPY) << 3,
                MPY32L..OP2L if address & 2 == 0 => settings & !0x70 | (address - MPY32L) << 2,
                MPY32L..OP2L => settings | WIDE_FIRST,
                OP2 => settings & !WIDE_SECOND,
                OP2L => settings | WIDE_SECOND,
                OP2H if m.control.multiplier.awaits_op2h => settings,
                OP2H | SUMEXT => return Ok(Class::Store),
                MPY32CTL0 => return configure(m, value),
                _ => {
                    let word = result_word(address);
                    m.control.multiplier.ready[word] = 0;
                    m.set(LOW + word / 2, with_half(m.regs[LOW + word / 2], word % 2 == 1, value));
                    return Ok(Class::Store);
                }
            };
            m.control.multiplier.settings = settings;
            let value =
                if bytes == 1 && settings & SIGNED != 0 { value.sign_extend(8) & 0xFFFF } else { value };
            if !matches!(address, OP2 | OP2L | OP2H) {
                m.set(FIRST, with_half(m.regs[FIRST], settings & WIDE_FIRST != 0, value));
                return Ok(Class::Store);
            }
            m.regs[SECOND] = with_half(m.regs[SECOND], address == OP2H, value);
            schedule(m, address)?;
            if address == OP2L {
                return Ok(Class::Store);
            }
            multiply(m, settings);
            Ok(Class::Multiply)
        },
    )
}

#[inline(always)]
fn configure<W: Word, O: Observer>(m: &mut Cpu<W, O>, value: W) -> Step<Class> {
    let settings = m.uniform(value & 0x3FC, Dependence::Peripheral)?;
    if settings & FRACTIONAL_OR_SATURATING != 0 {
        return Err(misuse(m, "the multiplier's fractional and saturating modes are not modelled"));
    }
    m.control.multiplier.settings = settings;
    m.regs[CARRY] = value & 1;
    Ok(Class::Store)
}

/// A write to a busy multiplier waits if MPYDLYWRTEN is set, and is an error if not.
#[cold]
fn hold_write<W: Word, O: Observer>(m: &mut Cpu<W, O>) -> Step {
    let state = &mut m.control.multiplier;
    if state.awaits_op2h {
        return Err(misuse(m, "the multiplier was written to between OP2L and OP2H"));
    }
    if !state.has(DELAYS_WRITES) {
        let early = cycles(state.free - m.cycles);
        return Err(misuse(
            m,
            &format!("the multiplier was written to {early} too early, which spoils its result"),
        ));
    }
    if state.has(DELAYS_FOR_32_BITS) {
        state.free = state.ready[1].max(m.cycles);
        state.ready.iter_mut().filter(|ready| **ready > state.free).for_each(|ready| *ready = NEVER);
    }
    let wait = state.free - m.cycles;
    m.idle(Class::Stall, wait as u32);
    Ok(())
}

/// Notes when the results will be valid, on a write of OP2, OP2L or OP2H.
#[inline(always)]
fn schedule<W: Word, O: Observer>(m: &mut Cpu<W, O>, register: u32) -> Step {
    let (now, state) = (m.cycles, &mut m.control.multiplier);
    let wide_first = state.has(WIDE_FIRST);
    state.awaits_op2h = register == OP2L;
    if register == OP2H {
        // `free` has the time of the last word as counted from OP2L, and both counts must be met.
        let (first, second) = if wide_first { (WIDE, WIDE_FROM_OP2H) } else { (MIXED, MIXED_FROM_OP2H) };
        let start = state.free - first[4];
        state.ready = std::array::from_fn(|word| (start + first[word]).max(now + second[word]));
        state.free = state.ready[4];
        return Ok(());
    }
    let narrow = register == OP2 && !wide_first;
    if state.has(ACCUMULATES) && !narrow && state.ready[2..4].contains(&NEVER) {
        return Err(misuse(
            m,
            "a wide MAC adds to RES2 and RES3, which the operation before it left undefined",
        ));
    }
    let latencies = if narrow {
        NARROW
    } else if wide_first && register == OP2L {
        WIDE
    } else {
        MIXED
    };
    state.ready = latencies.map(|latency| now + latency);
    state.free = state.ready[4];
    if state.awaits_op2h {
        state.ready[1..].fill(NEVER);
    } else if narrow && state.has(ACCUMULATES) {
        state.ready[2..4].fill(NEVER);
    }
    Ok(())
}

#[inline(always)]
fn multiply<W: Word, O: Observer>(m: &mut Cpu<W, O>, settings: u32) {
    let (signed, wide) = (settings & SIGNED != 0, settings & (WIDE_FIRST | WIDE_SECOND) != 0);
    let mut a = m.regs[FIRST] & if settings & WIDE_FIRST != 0 { !0 } else { 0xFFFF };
    let mut b = m.regs[SECOND] & if settings & WIDE_SECOND != 0 { !0 } else { 0xFFFF };
    let operands = [a, b];
    if signed {
        a = a.sign_extend(if settings & WIDE_FIRST != 0 { 32 } else { 16 });
        b = b.sign_extend(if settings & WIDE_SECOND != 0 { 32 } else { 16 });
    }
    let (mut low, mut high) = a.mul_wide(b);
    if signed {
        high = high - (a.sar(31) & b) - (b.sar(31) & a);
    }

    let mut carry = if signed { high >> 31 } else { W::splat(0) };
    if settings & ACCUMULATES != 0 {
        low = low + m.regs[LOW];
        carry = low.lt(m.regs[LOW]);
        if wide {
            let partial = high + m.regs[HIGH];
            high = partial + carry;
            carry = partial.lt(m.regs[HIGH]) | high.lt(partial);
        }
    }
    m.regs[CARRY] = carry;
    m.regs[EXTENSION] = if signed { if wide { high } else { low }.sar(31) & 0xFFFF } else { carry };
    m.compute(operands, low);
    m.result_high(high);
    m.set(LOW, low);
    m.set(HIGH, high);
}
