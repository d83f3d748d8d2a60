//! What an instruction set must supply.

use std::ops::Range;

use crate::{Chip, Flow, Machine, Observer, Step, Word};

/// A processor with its peripherals.
///
/// Data lives in `Machine::regs` and in RAM, one value a lane. Whatever steers execution is the same in all
/// lanes, and lives in `Machine::pc` and `Machine::control`; [`Machine::uniform`] is the one way from the
/// first to the second. An instruction that returns `Err` may be left half done: that machine never resumes.
pub trait Core: Sized + Send + Sync + 'static {
    /// A decoded instruction. Keep it small: there is one for every two bytes of flash.
    type Op: Copy + Send + Sync;
    /// The timing table in use, pipeline state, and the peripherals' settings.
    type Control: Clone + Send + Sync;

    /// The registers as the manual has them, each with its width in bits. The program counter is not one.
    const REGISTERS: &'static [(&'static str, u32)];
    /// A code address outside any flash that fits a return address. A call from the host returns to it.
    const HOST: u32;
    /// The bytes of RAM that any access reads or writes together.
    const RAM_WORD: u32;
    /// Whether flash has an address space of its own, read by [`Machine::load_flash`] alone.
    const HARVARD: bool = false;

    /// The state at power-on, or why this chip, timing or set of peripherals is not modelled.
    fn control(chip: &Chip) -> Result<Self::Control, String>;

    /// The bytes of the mode register, if this chip has the multiply-accumulate extension.
    fn mac_register(_control: &Self::Control) -> Option<Range<u32>> {
        None
    }

    /// Decodes the instruction at `address`. It is called once for every even address, data included, so a
    /// bad opcode is an `Op` that fails when executed.
    fn decode(control: &Self::Control, address: u32, bytes: [u8; 8]) -> Self::Op;

    /// Adds what an instruction needs to know of those after it. `ops` has one for every two bytes of flash.
    fn link(_ops: &mut [Self::Op]) {}

    /// Executes the instruction at `m.pc`, moves `m.pc` on, and ticks once for each cycle: 1 to 64 of them.
    /// Mark it `#[inline(always)]`.
    fn execute<W: Word, O: Observer>(m: &mut Machine<Self, W, O>, op: &Self::Op) -> Step;

    /// Passes over the instruction at `m.pc` without executing it, as a glitch would.
    fn skip<W: Word>(m: &mut Machine<Self, W>, op: &Self::Op);

    /// What can follow the instruction at `address`, and its length in bytes.
    fn flow(op: &Self::Op, address: u32) -> (Flow, u32);

    /// Whether the condition of a [`Flow::Guard`] holds, after making it what is `wanted`, if anything is.
    fn guard<W: Word>(_m: &mut Machine<Self, W>, _op: &Self::Op, _wanted: Option<bool>) -> W {
        unreachable!("this core has no guards")
    }

    /// One of the 16 registers, or pairs of them, that can hold an address.
    fn pointer<W: Word>(m: &Machine<Self, W>, index: usize) -> W {
        m.reg(index)
    }

    /// A load from an address that is neither RAM nor flash.
    fn read_io<W: Word, O: Observer>(m: &mut Machine<Self, W, O>, address: u32, size: u32) -> Step<W>;

    /// A store to an address that is neither RAM nor flash.
    fn write_io<W: Word, O: Observer>(m: &mut Machine<Self, W, O>, address: u32, size: u32, value: W)
    -> Step;

    /// Does what the reset pin does, to a machine at power-on.
    fn reset<W: Word>(m: &mut Machine<Self, W>) -> Step;

    /// Enters `function` by the C calling convention, with a word for each argument register, an empty
    /// stack that ends just below `stack_top`, and [`Core::HOST`] to return to. The machine may not have run
    /// any start-up code, so this also sets up what compiled code takes for granted.
    fn call<W: Word>(m: &mut Machine<Self, W>, function: u32, arguments: &[u32], stack_top: u32) -> Step;

    /// At the first instruction of a function, where it will return to.
    fn return_address<W: Word>(m: &Machine<Self, W>) -> u32;

    /// Just after a function has returned, its `int` result.
    fn returned<W: Word>(m: &Machine<Self, W>) -> W;

    /// Reads `REGISTERS[index]`.
    fn register<W: Word>(m: &Machine<Self, W>, index: usize) -> W;

    /// Writes `REGISTERS[index]`.
    fn set_register<W: Word>(m: &mut Machine<Self, W>, index: usize, value: W);
}
