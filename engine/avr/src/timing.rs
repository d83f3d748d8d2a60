//! Cycle counts of two chips with a three-byte program counter, from Microchip's AVR instruction set manual.

use crate::op::Kind::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// AVRxm: the ATxmega128D4. A load from a peripheral takes one cycle less than one from RAM.
    Xmega,
    /// AVRe+: the ATmega2560.
    Atmega,
    /// That chip with the multiply-accumulate extension, where MUL, LD, LDD, ST and STD take one cycle.
    AtmegaMac,
}

impl Timing {
    pub fn named(name: &str) -> Result<Self, String> {
        match name {
            "xmega" => Ok(Self::Xmega),
            "atmega" => Ok(Self::Atmega),
            "atmega-mac" => Ok(Self::AtmegaMac),
            _ => Err(format!("the AVR has no timing {name:?}: choose xmega, atmega or atmega-mac")),
        }
    }

    pub fn cycles(self, kind: Kind, displacement: u32) -> u8 {
        let through_pointer =
            matches!(kind, Load | LoadIncrement | LoadDecrement | Store | StoreIncrement | StoreDecrement);
        if self == Self::AtmegaMac && through_pointer {
            return 1;
        }
        let [atmega, xmega] = match kind {
            Load if displacement != 0 => [2, 3],
            Store if displacement != 0 => [2, 2],
            LoadDecrement | Lds => [2, 3],
            Store | StoreIncrement | Push | Sbi | Cbi => [2, 1],
            Load | LoadIncrement | Pop | StoreDecrement | Sts => [2, 2],
            Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu | Adiw | Sbiw | Rjmp | Ijmp => [2, 2],
            Lpm | Elpm | Jmp => [3, 3],
            Rcall | Icall => [4, 3],
            Call => [5, 4],
            Ret => [5, 5],
            Sbic | Sbis => [1, 2],
            _ => [1, 1],
        };
        if self == Self::Xmega { xmega } else { atmega }
    }
}
