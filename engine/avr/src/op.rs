//! Decoded instructions.

/// `d` and `r` are the destination and source registers, and `k` is a constant, unless a kind says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// For both additions, `k` is 1 if the next instructions overwrite all flags but the carry unread.
    Add,
    Adc,
    Sub,
    Sbc,
    Subi,
    Sbci,
    Cp,
    Cpc,
    Cpi,
    And,
    Andi,
    Or,
    Ori,
    Eor,
    Mov,
    Ldi,
    Movw,
    Mul,
    /// MUL on a chip with the multiply-accumulate extension, whose mode decides what it does.
    MulByMode,
    /// Through the pointer `r`, plus `k`.
    Load,
    LoadIncrement,
    LoadDecrement,
    /// Of register `d`, through the pointer `r`, plus `k`.
    Store,
    StoreIncrement,
    StoreDecrement,
    Push,
    Pop,
    /// To `k`, if bit `r` of the status register equals `d`.
    Branch,
    Com,
    Neg,
    Swap,
    Inc,
    Dec,
    Asr,
    Lsr,
    Ror,
    Adiw,
    Sbiw,
    Muls,
    Mulsu,
    Fmul,
    Fmuls,
    Fmulsu,
    /// Sets bit `r` of the status register to `d`.
    SetFlag,
    /// `r` is the number of a bit.
    Bst,
    Bld,
    /// `k` is the address.
    In,
    Out,
    Lds,
    Sts,
    /// `r` is 1 if Z moves on.
    Lpm,
    Elpm,
    /// Bit `r` of the I/O register `d`.
    Sbi,
    Cbi,
    /// For the skips, `k` is the number of words in the next instruction.
    Cpse,
    Sbrc,
    Sbrs,
    Sbic,
    Sbis,
    /// `k` is the target in bytes.
    Rjmp,
    Jmp,
    Rcall,
    Call,
    /// `d` is 1 if EIND extends the target.
    Ijmp,
    Icall,
    /// `d` is 1 if it also enables interrupts, as an ATmega's RETI does.
    Ret,
    Nop,
    /// `k` is an opcode that no AVR has, or that the ATxmega128D4 lacks or this core does not model.
    Unknown,
    /// `k` is an opcode that only AVRs with more flash have.
    Lacking,
    /// `k` is the opcode of a load or store that moves the pointer of which its data register is a part.
    Undefined,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub kind: Kind,
    pub d: u8,
    pub r: u8,
    /// With data in RAM, and with no branch taken or instruction skipped.
    pub cycles: u8,
    pub k: u32,
}

impl Kind {
    pub fn words(self) -> u32 {
        if matches!(self, Self::Lds | Self::Sts | Self::Jmp | Self::Call) { 2 } else { 1 }
    }
}

pub const X: u8 = 26;
pub const Y: u8 = 28;
pub const Z: u8 = 30;
