//! The families of AVR, as GCC names them: what each lacks, and how long its return addresses are.

use crate::op::{Kind, Op};

/// The ATmegas come in the order of their flash, and each has all the instructions of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    /// Up to 8 KB of flash, round which a relative jump wraps.
    Avr4,
    /// Up to 64 KB. It adds JMP and CALL.
    Avr5,
    /// 128 KB. It adds ELPM and RAMPZ.
    Avr51,
    /// 256 KB. It adds EIJMP, EICALL, EIND and a third byte of return address.
    Avr6,
    /// An XMEGA with 128 KB or more.
    Xmega,
}

/// Where the 64 I/O registers start in an ATmega's data space. The 32 general registers lie below them.
pub const ATMEGA_IO: u32 = 0x20;
const AVR4_FLASH: u32 = 8 << 10;

impl Family {
    pub fn named(core: &str) -> Result<Self, String> {
        match core {
            "avr4" => Ok(Self::Avr4),
            "avr5" => Ok(Self::Avr5),
            "avr51" => Ok(Self::Avr51),
            "avr6" => Ok(Self::Avr6),
            "avr" => Ok(Self::Xmega),
            _ => Err(format!("there is no model of the core {core:?}")),
        }
    }

    #[inline(always)]
    pub fn return_bytes(self) -> u32 {
        if self >= Self::Avr6 { 3 } else { 2 }
    }

    /// What an instruction, decoded from `opcode` as for an XMEGA, is on this family.
    pub fn adapt(self, mut op: Op, opcode: u16) -> Op {
        const RETI: u16 = 0x9518;
        let first_to_have_it = match op.kind {
            Kind::Jmp | Kind::Call => Self::Avr5,
            Kind::Elpm => Self::Avr51,
            Kind::Ijmp | Kind::Icall if op.d == 1 => Self::Avr6,
            _ => Self::Avr4,
        };
        if self < first_to_have_it {
            return Op { kind: Kind::Lacking, k: opcode.into(), ..op };
        }
        match op.kind {
            _ if self == Self::Xmega => {}
            Kind::In | Kind::Out => op.k += ATMEGA_IO,
            Kind::Sbi | Kind::Cbi | Kind::Sbic | Kind::Sbis => op.d += ATMEGA_IO as u8,
            Kind::Rjmp | Kind::Rcall if self == Self::Avr4 => op.k %= AVR4_FLASH,
            Kind::Ret => op.d = (opcode == RETI).into(),
            _ => {}
        }
        if matches!(op.kind, Kind::Rcall | Kind::Call | Kind::Icall | Kind::Ret) {
            op.cycles -= 3 - self.return_bytes() as u8;
        }
        op
    }
}
