//! Decoded instructions. Operands are resolved: an immediate is expanded, a branch has its target, and a read of
//! the PC has become a constant. So no instruction here reads r15, and that slot serves as [`ZERO`].

pub type Reg = u8;
pub const SP: Reg = 13;
pub const LR: Reg = 14;
pub const PC: Reg = 15;
/// A register that always reads 0: the base of an absolute address, the addend of a plain multiply.
pub const ZERO: Reg = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    And,
    Bic,
    Orr,
    Orn,
    Eor,
    Add,
    Adc,
    Sub,
    Sbc,
    Rsb,
}

/// When an instruction writes N, Z, C and V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetFlags {
    Never,
    Always,
    /// Most 16-bit encodings.
    OutsideIt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
    Rrx,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A constant that was made by rotation puts its top bit in the carry of a logical instruction.
    Constant {
        value: u32,
        rotated: bool,
    },
    Register(Reg),
    /// `amount` is 1 to 32.
    Shifted {
        rm: Reg,
        shift: Shift,
        amount: u8,
    },
}

impl Operand {
    pub fn constant(value: u32) -> Self {
        Self::Constant { value, rotated: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Byte = 1,
    Half = 2,
    Word = 4,
}

/// Offsets wrap, so a negative one is its two's complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    Offset { rn: Reg, offset: u32 },
    PreIndexed { rn: Reg, offset: u32 },
    PostIndexed { rn: Reg, offset: u32 },
    Register { rn: Reg, rm: Reg, shift: u8 },
}

impl Address {
    #[inline(always)]
    pub fn base(self) -> Reg {
        let (Self::Offset { rn, .. }
        | Self::PreIndexed { rn, .. }
        | Self::PostIndexed { rn, .. }
        | Self::Register { rn, .. }) = self;
        rn
    }

    /// The register that the access updates, if any.
    pub fn written_back(self) -> Option<Reg> {
        match self {
            Self::PreIndexed { rn, .. } | Self::PostIndexed { rn, .. } => Some(rn),
            _ => None,
        }
    }
}

/// Where a transfer of several words starts, and what it leaves in its base register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub rn: Reg,
    /// The words lie below the base (PUSH), not from it upwards (POP).
    pub below: bool,
    pub write_back: bool,
}

impl Block {
    /// The address of the lowest of `words` words.
    #[inline(always)]
    pub fn address(self, words: u32) -> Address {
        let rn = self.rn;
        let offset = if self.below { (4 * words).wrapping_neg() } else { 4 * words };
        match (self.below, self.write_back) {
            (true, true) => Address::PreIndexed { rn, offset },
            (true, false) => Address::Offset { rn, offset },
            (false, true) => Address::PostIndexed { rn, offset },
            (false, false) => Address::Offset { rn, offset: 0 },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Rev,
    Rev16,
    Revsh,
    Rbit,
    Clz,
}

/// How a packed instruction pairs the parts of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Add8,
    Sub8,
    Add16,
    Sub16,
    AddSubExchanged,
    SubAddExchanged,
}

/// What a packed instruction does with a part that overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Wrap,
    Saturate,
    Halve,
}

/// The DSP extension and the saturating instructions. `top_n` and `top_m` pick a register's upper half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dsp {
    Packed {
        packing: Packing,
        signed: bool,
        overflow: Overflow,
    },
    Select,
    SaturatingAdd {
        double: bool,
        subtract: bool,
    },
    Saturate {
        signed: bool,
        bits: u8,
        right: bool,
        amount: u8,
    },
    SaturateHalves {
        signed: bool,
        bits: u8,
    },
    PackHalves {
        top_bottom: bool,
        amount: u8,
    },
    ExtendBytePair {
        signed: bool,
        rotation: u8,
    },
    MultiplyHalves {
        top_n: bool,
        top_m: bool,
    },
    MultiplyWordByHalf {
        top_m: bool,
    },
    MultiplyDual {
        subtract: bool,
        exchange: bool,
    },
    MultiplyTop {
        subtract: bool,
        round: bool,
    },
    SumOfDifferences,
    /// These two add to a 64-bit value: `ra` is its low word and `rd` its high word.
    LongHalves {
        top_n: bool,
        top_m: bool,
    },
    LongDual {
        subtract: bool,
        exchange: bool,
    },
}

impl Dsp {
    pub fn is_long(self) -> bool {
        matches!(self, Self::LongHalves { .. } | Self::LongDual { .. })
    }
}

/// Moves, loads and stores of the FPU's registers, counted in single-precision registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fpu {
    ToCore {
        rt: Reg,
        s: u8,
    },
    FromCore {
        rt: Reg,
        s: u8,
    },
    PairToCore {
        rt: Reg,
        rt2: Reg,
        s: u8,
    },
    PairFromCore {
        rt: Reg,
        rt2: Reg,
        s: u8,
    },
    Copy {
        to: u8,
        from: u8,
    },
    Constant {
        s: u8,
        value: u32,
    },
    /// VLDR and VSTR.
    Transfer {
        load: bool,
        s: u8,
        words: u8,
        rn: Reg,
        offset: u32,
    },
    /// VLDM, VSTM, VPUSH and VPOP.
    TransferBlock {
        load: bool,
        s: u8,
        words: u8,
        block: Block,
    },
    ReadStatus {
        rt: Reg,
    },
    StatusToFlags,
    WriteStatus {
        rt: Reg,
    },
}

/// The instructions of ARMv8-M's Security Extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrustZone {
    Sg,
    Bxns,
    Blxns,
    Tt,
    Ttt,
    Tta,
    Ttat,
    Vlstm,
    Vlldm,
    NonSecureRegister,
}

impl TrustZone {
    pub fn name(self) -> &'static str {
        const REGISTER: &str = "MRS or MSR of a Non-secure register";
        ["SG", "BXNS", "BLXNS", "TT", "TTT", "TTA", "TTAT", "VLSTM", "VLLDM", REGISTER][self as usize]
    }
}

/// Why a run cannot go on from an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Undefined, or unpredictable by the architecture manual.
    Undefined,
    NeedsThumb2,
    NeedsMainline,
    NeedsDsp,
    NeedsFpu,
    NeedsV8,
    TrustZone(TrustZone),
    FloatingPoint,
    Breakpoint,
    SupervisorCall,
    Sleep,
    SystemRegister,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// MOV is ORR and MVN is ORN with `rn` = [`ZERO`]. With `rd` = [`ZERO`] it only sets flags: CMP, CMN, TST, TEQ.
    Data {
        alu: Alu,
        flags: SetFlags,
        rd: Reg,
        rn: Reg,
        operand: Operand,
    },
    ShiftByRegister {
        shift: Shift,
        flags: SetFlags,
        rd: Reg,
        rn: Reg,
        rm: Reg,
    },
    MoveTop {
        rd: Reg,
        value: u16,
    },
    ExtractBits {
        signed: bool,
        rd: Reg,
        rn: Reg,
        lsb: u8,
        bits: u8,
    },
    InsertBits {
        rd: Reg,
        rn: Reg,
        lsb: u8,
        bits: u8,
    },
    /// Adds `rn` to the byte or halfword of `rm` at bit `rotation`.
    Extend {
        width: Width,
        signed: bool,
        rd: Reg,
        rn: Reg,
        rm: Reg,
        rotation: u8,
    },
    Unary {
        unary: Unary,
        rd: Reg,
        rm: Reg,
    },
    Multiply {
        flags: SetFlags,
        rd: Reg,
        rn: Reg,
        rm: Reg,
    },
    /// MULS on a chip with the multiply-accumulate extension, whose mode decides what it does.
    MultiplyByMode {
        rd: Reg,
        rn: Reg,
    },
    MultiplyAdd {
        subtract: bool,
        rd: Reg,
        rn: Reg,
        rm: Reg,
        ra: Reg,
    },
    MultiplyLong {
        signed: bool,
        accumulate: bool,
        low: Reg,
        high: Reg,
        rn: Reg,
        rm: Reg,
    },
    /// The same on a Cortex-M3, which takes several cycles, and fewer for small operands.
    MultiplyLongInSteps {
        signed: bool,
        accumulate: bool,
        low: Reg,
        high: Reg,
        rn: Reg,
        rm: Reg,
    },
    Umaal {
        low: Reg,
        high: Reg,
        rn: Reg,
        rm: Reg,
    },
    Divide {
        signed: bool,
        rd: Reg,
        rn: Reg,
        rm: Reg,
    },
    Dsp {
        dsp: Dsp,
        rd: Reg,
        rn: Reg,
        rm: Reg,
        ra: Reg,
    },

    Load {
        width: Width,
        signed: bool,
        rt: Reg,
        address: Address,
    },
    Store {
        width: Width,
        rt: Reg,
        address: Address,
    },
    LoadPair {
        rt: Reg,
        rt2: Reg,
        address: Address,
    },
    StorePair {
        rt: Reg,
        rt2: Reg,
        address: Address,
    },
    /// Bit 15 of `list` loads the PC.
    LoadMultiple {
        list: u16,
        block: Block,
    },
    StoreMultiple {
        list: u16,
        block: Block,
    },
    LoadExclusive {
        width: Width,
        rt: Reg,
        address: Address,
    },
    StoreExclusive {
        width: Width,
        rd: Reg,
        rt: Reg,
        address: Address,
    },
    ClearExclusive,
    /// These two are a plain load and store, but for their address, which must be aligned.
    LoadAcquire {
        width: Width,
        rt: Reg,
        address: Address,
    },
    StoreRelease {
        width: Width,
        rt: Reg,
        address: Address,
    },

    Branch {
        target: u32,
    },
    BranchIf {
        condition: u8,
        target: u32,
    },
    BranchIfZero {
        rn: Reg,
        zero: bool,
        target: u32,
    },
    Call {
        target: u32,
    },
    /// BX and BLX: bit 0 of the target must be set.
    BranchExchange {
        rm: Reg,
        link: bool,
    },
    /// MOV PC and ADD PC: bit 0 of `rm + offset` is ignored.
    BranchComputed {
        rm: Reg,
        offset: u32,
    },
    LoadPc {
        address: Address,
    },
    /// The table is at `rn + offset`.
    TableBranch {
        width: Width,
        rn: Reg,
        rm: Reg,
        offset: u32,
    },
    IfThen {
        state: u8,
    },

    Nop,
    Barrier,
    /// CPSID and CPSIE. Bit 0 of `which` is FAULTMASK, bit 1 is PRIMASK.
    MaskInterrupts {
        disable: bool,
        which: u8,
    },
    ReadSpecial {
        rd: Reg,
        special: u8,
    },
    /// Bit 1 of `mask` selects NZCVQ, bit 0 the GE bits.
    WriteSpecial {
        rn: Reg,
        special: u8,
        mask: u8,
    },
    Fpu(Fpu),
    Refused(Refusal),
}

pub const UNDEFINED: Op = Op::Refused(Refusal::Undefined);

/// Numbers of the special registers, as MRS and MSR encode them.
pub mod special {
    /// 0 to 3 include the APSR; 5 to 7 are the IPSR and EPSR alone, which read 0 in thread mode.
    pub const LAST_APSR: u8 = 3;
    pub const MSP: u8 = 8;
    pub const PSP: u8 = 9;
    pub const MSPLIM: u8 = 10;
    pub const PSPLIM: u8 = 11;
    pub const PRIMASK: u8 = 16;
    pub const BASEPRI: u8 = 17;
    pub const FAULTMASK: u8 = 19;
    pub const CONTROL: u8 = 20;
}
