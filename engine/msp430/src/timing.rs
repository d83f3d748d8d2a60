//! Cycle counts of the CPUX in the FRAM parts, without wait states (TI SLAU367 and SLAU445, chapter 4), and of the
//! first MSP430, as mspdebug's simulator counts them.

use crate::instruction::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Cpux,
    /// The same at 16 MHz, where a read of FRAM waits for a cycle unless the cache has it.
    Fram16Mhz,
    /// The CPU before the MSP430X, with a multiplier of 16 bits.
    Series1,
    /// That CPU with the multiply-accumulate extension in place of the multiplier. A move to memory, a jump, PUSH
    /// and CALL each take a cycle less.
    Series1Mac,
}

impl Timing {
    pub fn named(name: &str) -> Result<Self, String> {
        match name {
            "cpux" => Ok(Self::Cpux),
            "fram-16mhz" => Ok(Self::Fram16Mhz),
            "series-1" => Ok(Self::Series1),
            "series-1-mac" => Ok(Self::Series1Mac),
            _ => Err(format!(
                "the MSP430X has no timing {name:?}: choose cpux, fram-16mhz, series-1 or series-1-mac"
            )),
        }
    }

    /// It is `None` for an instruction that this CPU does not have.
    pub fn cycles(self, operation: Operation, size: Size, encoding: Encoding) -> Option<u8> {
        match self {
            Self::Cpux | Self::Fram16Mhz => Some(cpux(operation, size, encoding)),
            _ if encoding != Encoding::Classic || size == Size::Address => None,
            _ => series_1(operation, u8::from(self == Self::Series1Mac)),
        }
    }
}

/// The entry of `row` for a source that is a register, an immediate, indirect or indexed.
fn by_mode(operand: Operand, row: [u8; 4]) -> u8 {
    row[match operand {
        Operand::Register(_) | Operand::Constant(_) => 0,
        Operand::Immediate(_) => 1,
        Operand::Indirect { .. } => 2,
        Operand::Indexed { .. } | Operand::Symbolic(_) | Operand::Absolute(_) => 3,
    }]
}

/// The cycle of an instruction, counted from 1, in which it reads its source from memory.
pub fn read_cycle(operation: Operation, size: Size, encoding: Encoding) -> u8 {
    match operation {
        Operation::Call(_) if size == Size::Address => 2, // Four accesses leave no other place.
        Operation::Binary { source, .. }
        | Operation::Unary { operand: source, .. }
        | Operation::Push(source)
        | Operation::Call(source) => by_mode(source, [1, 2, 2, 3]) + u8::from(encoding == Encoding::Extended),
        _ => 2,
    }
}

/// `gain` is what the extension saves.
fn series_1(operation: Operation, gain: u8) -> Option<u8> {
    let steps = |operand| u8::from(matches!(operand, Operand::Indirect { increment: true, .. }));
    Some(match operation {
        Operation::Binary { kind, source, destination } => match destination {
            Operand::Register(PC) => by_mode(source, [2, 3, 2, 3]) + steps(source),
            Operand::Register(_) => by_mode(source, [1, 2, 2, 3]),
            _ => by_mode(source, [4, 5, 5, 6]) - gain * u8::from(kind == Binary::Mov),
        },
        Operation::Unary { operand, .. } => by_mode(operand, [1, 1, 3, 4]),
        Operation::Push(operand) => by_mode(operand, [3, 4, 4, 5]) + steps(operand) - gain,
        Operation::Call(operand) => by_mode(operand, [4, 5, 4, 5]) + steps(operand) - gain,
        Operation::Reti => 5,
        Operation::Jump { .. } => 2 - gain,
        Operation::PushMany { .. } | Operation::PopMany { .. } => return None,
    })
}

fn cpux(operation: Operation, size: Size, encoding: Encoding) -> u8 {
    let wide = size == Size::Address;
    let extended = encoding == Encoding::Extended;
    match operation {
        Operation::Binary { kind, source, destination } => match encoding {
            Encoding::Classic => classic(kind, source, destination),
            Encoding::Extended => with_extension(kind, source, destination, wide),
            Encoding::Address => address(kind, source, destination),
        },
        Operation::Unary { operand, .. } if extended && wide => by_mode(operand, [2, 2, 6, 7]),
        Operation::Unary { operand, .. } => by_mode(operand, [1, 1, 3, 4]) + u8::from(extended),
        Operation::Push(operand) if extended => {
            by_mode(operand, if wide { [5, 5, 6, 7] } else { [4, 4, 4, 5] }) + u8::from(on_stack(operand))
        }
        Operation::Push(operand) => by_mode(operand, [3, 3, 3, 4]),
        Operation::Call(operand @ Operand::Indexed { .. }) if wide => 5 + u8::from(on_stack(operand)),
        Operation::Call(operand) if wide => by_mode(operand, [5, 5, 6, 7]),
        Operation::Call(Operand::Absolute(_)) => 6,
        Operation::Call(operand) => by_mode(operand, [4, 4, 4, 5]),
        Operation::Reti => 5,
        Operation::Jump { .. } => 2,
        Operation::PushMany { count, .. } | Operation::PopMany { count, .. } => 2 + (count << u8::from(wide)),
    }
}

fn on_stack(operand: Operand) -> bool {
    matches!(operand, Operand::Indexed { base: SP, .. })
}

/// MOV does not read its destination, and BIT and CMP do not write theirs.
fn one_access(kind: Binary) -> u8 {
    u8::from(kind == Binary::Mov || !kind.writes())
}

fn classic(kind: Binary, source: Operand, destination: Operand) -> u8 {
    match destination {
        Operand::Register(PC) => by_mode(source, [3, 3, 4, 5]),
        Operand::Register(_) => by_mode(source, [1, 2, 2, 3]),
        _ => by_mode(source, [4, 5, 5, 6]) - one_access(kind),
    }
}

fn with_extension(kind: Binary, source: Operand, destination: Operand, wide: bool) -> u8 {
    match destination {
        Operand::Register(PC) => {
            let quick = matches!(kind, Binary::Mov | Binary::Add | Binary::Sub);
            by_mode(source, if wide { [4, 4, 6, 7] } else { [4, 4, 5, 6] })
                - by_mode(source, [0, 1, 0, 1]) * u8::from(quick)
        }
        _ if !wide => classic(kind, source, destination) + 1,
        Operand::Register(_) => by_mode(source, [2, 3, 4, 5]),
        _ => by_mode(source, [7, 8, 9, 10]) - 2 * one_access(kind),
    }
}

fn address(kind: Binary, source: Operand, destination: Operand) -> u8 {
    match destination {
        Operand::Register(PC) => by_mode(source, [3, 3, 5, 6]),
        Operand::Register(_) if kind == Binary::Mov => by_mode(source, [1, 2, 3, 4]),
        Operand::Register(_) => by_mode(source, [1, 3, 3, 3]),
        _ => 4,
    }
}
