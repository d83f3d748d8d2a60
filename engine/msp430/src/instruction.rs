//! What the decoder makes of an instruction. Operands relative to the PC are already resolved.

pub const PC: u8 = 0;
pub const SP: u8 = 1;
pub const SR: u8 = 2;
pub const CONSTANTS: u8 = 3;

/// Registers and addresses have 20 bits.
pub const ADDRESS_MASK: u32 = 0xF_FFFF;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Byte,
    Word,
    /// 20 bits, which take two words of memory.
    Address,
}

impl Size {
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Size::Byte => 8,
            Size::Word => 16,
            Size::Address => 20,
        }
    }

    #[inline]
    pub const fn mask(self) -> u32 {
        (1 << self.bits()) - 1
    }

    /// How many accesses to memory it takes.
    #[inline]
    pub const fn words(self) -> u32 {
        self.bytes().div_ceil(2)
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Size::Byte => 1,
            Size::Word => 2,
            Size::Address => 4,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(u8),
    /// From the constant generator or the PC, which time as registers.
    Constant(u32),
    Immediate(u32),
    /// `@Rn`, or `@Rn+`.
    Indirect {
        base: u8,
        increment: bool,
    },
    /// `x(Rn)`. In a classic instruction, a base in the low 64 KB gives an address there too.
    Indexed {
        base: u8,
        offset: u32,
        classic: bool,
    },
    Symbolic(u32),
    Absolute(u32),
}

impl Operand {
    #[inline]
    pub const fn in_memory(self) -> bool {
        !matches!(self, Operand::Register(_) | Operand::Constant(_) | Operand::Immediate(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Mov,
    Add,
    Addc,
    Subc,
    Sub,
    Cmp,
    Dadd,
    Bit,
    Bic,
    Bis,
    Xor,
    And,
}

impl Binary {
    #[inline]
    pub const fn writes(self) -> bool {
        !matches!(self, Binary::Cmp | Binary::Bit)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Rrc,
    Swpb,
    Rra,
    Sxt,
    Rru,
    Rla,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    NotZero,
    Zero,
    NoCarry,
    Carry,
    Negative,
    GreaterOrEqual,
    Less,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Binary {
        kind: Binary,
        source: Operand,
        destination: Operand,
    },
    Unary {
        kind: Unary,
        operand: Operand,
    },
    Push(Operand),
    /// CALL, or CALLA if the size is `Address`.
    Call(Operand),
    Reti,
    Jump {
        condition: Condition,
        target: u32,
    },
    PushMany {
        highest: u8,
        count: u8,
    },
    PopMany {
        lowest: u8,
        count: u8,
    },
}

/// Why the words at an address cannot be executed. Each kind has the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Unknown(u16),
    /// An instruction of the MSP430X, on a CPU from before it.
    TooNew(u16),
}

/// How often an operation on registers runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    Times(u8),
    /// Once more than the low four bits of this register say.
    Register(u8),
}

/// The three encodings have timing tables of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Classic,
    /// After an extension word.
    Extended,
    /// MOVA, ADDA, SUBA, CMPA and the shifts by up to four bits.
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub operation: Operation,
    pub size: Size,
    pub repeat: Repeat,
    /// Each repetition takes the carry as zero.
    pub zero_carry: bool,
    /// The kind with a fast path: a jump, or a classic two-operand instruction on words and general registers.
    /// That path knows no cache, so with wait states no instruction is plain.
    pub plain: bool,
    /// In bytes.
    pub length: u8,
    /// For one repetition; each further one takes a cycle.
    pub cycles: u8,
    /// The cycle, counted from 1, in which a source in memory is read.
    pub read_cycle: u8,
}
