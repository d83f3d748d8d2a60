//! From opcodes to [`Op`]s.

use crate::op::Kind::{self, *};
use crate::op::{Op, X, Y, Z};
use crate::timing::Timing;

/// A kind, `d`, `r` and `k`.
type Fields = (Kind, u8, u8, u32);

pub fn decode(timing: Timing, address: u32, words: [u16; 4]) -> Op {
    let (mut kind, d, r, mut k) = fields(address, words[0].into(), words[1].into());
    let mut following = words[1..].iter().map(|&word| fields(0, word.into(), 0).0);
    match kind {
        Cpse | Sbrc | Sbrs | Sbic | Sbis => k = following.next().map_or(1, Kind::words),
        Mul if timing == Timing::AtmegaMac => kind = MulByMode,
        Add | Adc => {
            let decisive = following.find(|kind| !matches!(kind, Mul | Mov | Movw | Eor));
            k = matches!(decisive, Some(Add | Adc | Sub)).into();
        }
        _ => {}
    }
    Op { kind, d, r, k, cycles: timing.cycles(kind, k) }
}

/// The target of a relative jump, whose distance in words fills the low `bits` bits of `field`.
fn relative(address: u32, field: u32, bits: u32) -> u32 {
    let words = (field << (32 - bits)) as i32 >> (32 - bits);
    address.wrapping_add_signed(2 + 2 * words)
}

fn fields(address: u32, w: u32, next: u32) -> Fields {
    let d = (w >> 4 & 31) as u8;
    let bit = (w & 7) as u8;
    let registers = |kind| (kind, d, (w >> 5 & 16 | w & 15) as u8, 0);
    let immediate = |kind| (kind, d | 16, 0, w >> 4 & 0xF0 | w & 15);
    match w >> 10 {
        0x00 => multiplications_and_movw(w),
        0x01 => registers(Cpc),
        0x02 => registers(Sbc),
        0x03 => registers(Add),
        0x04 => registers(Cpse),
        0x05 => registers(Cp),
        0x06 => registers(Sub),
        0x07 => registers(Adc),
        0x08 => registers(And),
        0x09 => registers(Eor),
        0x0A => registers(Or),
        0x0B => registers(Mov),
        0x0C..=0x0F => immediate(Cpi),
        0x10..=0x13 => immediate(Sbci),
        0x14..=0x17 => immediate(Subi),
        0x18..=0x1B => immediate(Ori),
        0x1C..=0x1F => immediate(Andi),
        0x20..=0x23 | 0x28..=0x2B => {
            let kind = if w & 0x200 == 0 { Load } else { Store };
            (kind, d, if w & 8 == 0 { Z } else { Y }, w >> 8 & 32 | w >> 7 & 24 | w & 7)
        }
        0x24 => loads_and_stores(w, d, next),
        0x25 if w & 0x200 == 0 => single_operand(w, d, next),
        0x25 => (if w & 0x100 == 0 { Adiw } else { Sbiw }, 24 + 2 * (d & 3), 0, w >> 2 & 48 | w & 15),
        0x26 => ([Cbi, Sbic, Sbi, Sbis][w as usize >> 8 & 3], (w >> 3 & 31) as u8, bit, 0),
        0x27 => registers(Mul),
        0x2C..=0x2F => (if w & 0x800 == 0 { In } else { Out }, d, 0, w >> 5 & 48 | w & 15),
        0x30..=0x33 => (Rjmp, 0, 0, relative(address, w, 12)),
        0x34..=0x37 => (Rcall, 0, 0, relative(address, w, 12)),
        0x38..=0x3B => immediate(Ldi),
        0x3C | 0x3D => (Branch, u8::from(w & 0x400 == 0), bit, relative(address, w >> 3, 7)),
        _ if w & 8 == 0 => ([Bld, Bst, Sbrc, Sbrs][w as usize >> 9 & 3], d, bit, 0),
        _ => (Unknown, 0, 0, w),
    }
}

fn multiplications_and_movw(w: u32) -> Fields {
    let (d, r) = ((w >> 4 & 15) as u8, (w & 15) as u8);
    match w >> 8 {
        0 if w == 0 => (Nop, 0, 0, 0),
        0 => (Unknown, 0, 0, w),
        1 => (Movw, 2 * d, 2 * r, 0),
        2 => (Muls, 16 + d, 16 + r, 0),
        _ => ([Mulsu, Fmul, Fmuls, Fmulsu][usize::from(d >> 3 << 1 | r >> 3)], 16 + d % 8, 16 + r % 8, 0),
    }
}

fn loads_and_stores(w: u32, d: u8, next: u32) -> Fields {
    let loads = w & 0x200 == 0;
    let either = |load, store| if loads { load } else { store };
    let (increment, decrement) =
        (either(LoadIncrement, StoreIncrement), either(LoadDecrement, StoreDecrement));
    let moving = |kind, pointer| if d & !1 == pointer { (Undefined, 0, 0, w) } else { (kind, d, pointer, 0) };
    match w & 15 {
        0 => (either(Lds, Sts), d, 0, next),
        1 => moving(increment, Z),
        2 => moving(decrement, Z),
        5 | 7 if loads && d >= Z => (Undefined, 0, 0, w),
        4..=7 if loads => (if w & 2 == 0 { Lpm } else { Elpm }, d, (w & 1) as u8, 0),
        9 => moving(increment, Y),
        10 => moving(decrement, Y),
        12 => (either(Load, Store), d, X, 0),
        13 => moving(increment, X),
        14 => moving(decrement, X),
        15 => (either(Pop, Push), d, 0, 0),
        _ => (Unknown, 0, 0, w),
    }
}

fn single_operand(w: u32, d: u8, next: u32) -> Fields {
    let unary = |kind| (kind, d, 0, 0);
    let far = 2 * ((u32::from(d) << 1 | w & 1) << 16 | next);
    match (w & 15, d) {
        (0, _) => unary(Com),
        (1, _) => unary(Neg),
        (2, _) => unary(Swap),
        (3, _) => unary(Inc),
        (5, _) => unary(Asr),
        (6, _) => unary(Lsr),
        (7, _) => unary(Ror),
        (10, _) => unary(Dec),
        (8, 0..=15) => (SetFlag, u8::from(d < 8), d % 8, 0),
        // On an XMEGA, RETI leaves the interrupt flag alone.
        (8, 16 | 17) => (Ret, 0, 0, 0),
        // SLEEP, BREAK and WDR do nothing until sleep, a debugger or the watchdog is enabled.
        (8, 24..=26) => (Nop, 0, 0, 0),
        (8, 28) => (Lpm, 0, 0, 0),
        (8, 29) => (Elpm, 0, 0, 0),
        (9, 0 | 1) => (Ijmp, d, 0, 0),
        (9, 16 | 17) => (Icall, d - 16, 0, 0),
        (12 | 13, _) => (Jmp, 0, 0, far),
        (14 | 15, _) => (Call, 0, 0, far),
        _ => (Unknown, 0, 0, w),
    }
}
