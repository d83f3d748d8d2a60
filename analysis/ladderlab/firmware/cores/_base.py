"""What Python must know about a core. Its instructions and cycles are in a crate of the engine."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from elftools.elf.elffile import ELFFile

from ladderlab.core.wording import option
from ladderlab.firmware.code import Code
from ladderlab.firmware.cores._passing import Convention

Flow = Literal["call", "indirect", "plain"]
"""A call; a return or another jump to an address that was computed; or any other instruction."""


class Image(NamedTuple):
    """An image from another toolchain, whose core is to be found."""

    path: Path
    elf: ELFFile
    producer: str
    """The compiler and its options, if the debug information has them."""
    options: str = ""
    """Every -mcpu option that the image records, for any of its source files."""


class Section(NamedTuple):
    """A section of an image, at the address where it runs."""

    name: str
    start: int
    stop: int
    data: bytes
    is_data: bool

    @property
    def is_reserve(self) -> bool:
        """Whether the section only keeps room for a stack or a heap."""
        return not self.data and bool(re.search("stack|heap", self.name, re.IGNORECASE))


class DataLayout(NamedTuple):
    """Where an image from another toolchain keeps its data."""

    space: range
    """The addresses that the RAM may take up."""
    variables: list[Section]
    occupied: list[Section]
    """The sections that are loaded into RAM, and that the stack must stay above."""


class Boardless(NamedTuple):
    """What a core takes from our boards when none of them has it. It then runs only others' images."""

    code_of: str
    """The board whose compiled code it can run, such as our generator."""
    power_of: str
    """The board whose power models it gets."""
    borrowed: str
    """What every result says of this, as part of a sentence."""
    chip: Mapping[str, object] = {}
    """Where its `chip` table differs from that of `code_of`, beside the core and the timings."""
    build: Mapping[str, object] = {}
    """The same for its `build` table."""


class Core(ABC):
    """One core. The defaults suit a small one, with 16-bit addresses."""

    name: str
    """What `chip.core` says in a target.toml, and what the engine calls the core."""
    title: str
    family: str
    """What messages call all the cores that share its `elf_machine`."""
    modelled: str
    """The chips for which a verdict holds, as part of a sentence."""
    default_target: str
    boardless: Boardless | None = None
    position: int
    """The core's place in lists and tables."""
    word_bytes: int
    convention: Convention

    timings: tuple[str, ...]
    """The engine's timing tables for this core. The first is the default."""
    foreign_timings: tuple[str, ...] = ()
    """Those of `timings` that are used only on request: for a set-up which our start-up code does not make,
    or for a chip that cannot run every image."""
    mac_timing: str | None = None
    """The one of `foreign_timings` whose chip has the multiply-accumulate extension. No real chip has it."""
    clock_rates: Mapping[str, int] = {}
    """The hertz of each timing that holds at one rate only. The others run at their board's."""
    peripherals: tuple[str, ...]
    """The sets of clock, UART and port registers that the engine has for this core."""
    trigger_pins = 8
    """How many pins the trigger's port has."""
    cycle_limit = 1_000_000_000
    """The cycles after which a run has hung. It is far beyond the slowest ladder in plain C."""

    tvla_traces: int
    """The traces that a t-test of `tvla_steps` could afford. A test of the whole run takes fewer."""
    tvla_steps = "0:4"
    """A few steps. A report that release 0.1.0 left unfinished goes on only if its plan names the same."""
    guessed_steps = "0:40"
    """A report's window for the attacks that guess one bit after another.

    Forty steps are the fewest in which such an attack can both give up and beat chance beyond doubt.
    """

    elf_machine: str
    also_runs: tuple[str, ...] = ()
    """The names of other cores whose code this one runs."""
    data_offset = 0
    """What the linker adds to the addresses of data, on a core where code and data have a space each."""
    stack_room = 1024
    """The bytes of RAM that an image from another toolchain gets above its data."""
    code_ceiling = 1 << 32
    """The address below which our generator must lie, when it is added to such an image."""
    hook_source: str | None = None
    """A file in targets/common/own/ that stands between outside code and our generator."""

    def __repr__(self) -> str:
        return f"<Core {self.name}>"

    def missing_advice(self) -> str:
        """What helps if an image uses something that the chip of the chosen timing lacks."""
        return f"Leave {option('timing')} out"

    def symbol_address(self, value: int, is_function: bool) -> int:
        """The CPU's own address for a symbol's value."""
        return value

    def code_pointer(self, address: int) -> bytes:
        """The bytes of a C pointer to the function at `address`."""
        return (address & 0xFFFF).to_bytes(2, "little")

    @abstractmethod
    def claims(self, image: Image) -> bool:
        """Whether an image with this core's `elf_machine` says that it is for this very core."""

    def timing_of(self, image: Image) -> tuple[str | None, str | None]:
        """The timing that suits an image if the default does not, and what to tell its user about that."""
        return None, None

    def other_core(self, image: Image) -> str | None:
        """What an image that no core claims is for, as part of a sentence. It is None if it does not say."""
        return None

    def peripheral_space(self, ram_start: int) -> list[range]:
        """Where chips with this core have their registers. The first bytes are left to null pointers."""
        return [range(0x10, min(ram_start, 0x1000))]

    def locate(self, section: Section) -> Section | None:
        """A section at the CPU's own addresses. It is None if it lies in a memory that is not simulated."""
        return section

    @abstractmethod
    def place_data(self, sections: list[Section], ram_start: int, entry: int) -> DataLayout:
        """Find an image's data. `ram_start` is the target's, and `entry` is the function under test."""

    @abstractmethod
    def jump(self, source: int, destination: int) -> bytes:
        """Instructions at `source` that hand a call on to `destination`, with its arguments."""

    def flow(self, words: tuple[int, ...]) -> tuple[Flow, int]:
        """What kind of instruction these words start with, and its size in bytes.

        A core that does not say gets its call stacks from the jumps between functions, without recursion.
        """
        return "plain", 2

    def uneven_instructions(self, code: Code) -> list[int]:
        """Where `code` may have a 4-byte instruction whose operands decide how long it takes."""
        return []

    def disassemble(self, code: Code, address: int) -> str:
        """The instruction at `address` as text. The default gives its words."""
        words = code.words(address)
        return ".word " + ", ".join(f"{word:#06x}" for word in words[: self.flow(words)[1] // 2])


def data_within(space: range, sections: list[Section]) -> DataLayout:
    """The layout on a core whose RAM is always in this space. Our stack replaces the image's own."""
    variables = [section for section in sections if section.is_data and section.start in space]
    return DataLayout(space, variables, [section for section in variables if not section.is_reserve])
