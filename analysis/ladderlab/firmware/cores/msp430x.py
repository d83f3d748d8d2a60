"""The MSP430X, with the small code and data models."""

import re
import struct
from types import MappingProxyType

from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.firmware.code import Code
from ladderlab.firmware.cores._base import Core, DataLayout, Flow, Image, Section, data_within
from ladderlab.firmware.cores._msp430_text import msp430_text
from ladderlab.firmware.cores._passing import Msp430Eabi

_ATTRIBUTES = re.compile(rb"mspabi\x00\x01.{4}((?:..)*)", re.DOTALL)
_MAX_ATTRIBUTE_BYTES = 1 << 20
_MODEL_TAGS = {6: "code", 8: "data"}


class Msp430x(Core):
    name = "msp430x"
    title = "MSP430X"
    family = "MSP430"
    modelled = "the MSP430X"
    default_target = "msp430"
    position = 4
    word_bytes = 2
    convention = Msp430Eabi()
    mac_timing = "series-1-mac"
    foreign_timings = ("fram-16mhz", "series-1", mac_timing)
    timings = ("cpux", *foreign_timings)
    clock_rates = MappingProxyType({"fram-16mhz": 16_000_000})
    peripherals = ("fr5969",)
    tvla_traces = 30_000
    elf_machine = "EM_MSP430"
    code_ceiling = 0xFF80  # The signatures and interrupt vectors start here.

    def missing_advice(self) -> str:
        return (
            f"{super().missing_advice()}, or build with {option('field', 'mpy16')} on one of the Weierstrass "
            f"curves, such as {option('curve', 'secp256r1')}"
        )

    def claims(self, image: Image) -> bool:
        section = image.elf.get_section_by_name(".MSP430.attributes")
        if section is None or section.data_size > _MAX_ATTRIBUTE_BYTES:
            return True
        if found := _ATTRIBUTES.search(section.data()):
            tags = dict(zip(found[1][::2], found[1][1::2], strict=True))
            for tag, model in _MODEL_TAGS.items():
                if tags.get(tag, 1) > 1:
                    raise InputError(
                        f"{image.path} uses the MSP430X's large {model} model, and functions are called here "
                        "with 16-bit addresses: build it with the small model"
                    )
        return True

    def place_data(self, sections: list[Section], ram_start: int, entry: int) -> DataLayout:
        """The RAM may grow as far as the flash that follows it."""
        above = (section.start for section in sections if not section.is_data and section.start > ram_start)
        return data_within(range(ram_start, min(above, default=entry)), sections)

    def jump(self, source: int, destination: int) -> bytes:
        """The instruction `br #destination`."""
        return struct.pack("<2H", 0x4030, destination & 0xFFFF)

    def disassemble(self, code: Code, address: int) -> str:
        return msp430_text(code.words(address), address) or super().disassemble(code, address)

    def flow(self, words: tuple[int, ...]) -> tuple[Flow, int]:
        extended = words[0] >> 11 == 3
        word = words[extended]
        size = 2 * (1 + extended + _operand_words(word))
        if 0x1280 <= word < 0x12C0 or 0x1340 <= word < 0x13C0:  # call, calla
            return "call", size
        # `ret` and `br` are moves to the program counter. So is `br #address`, which computes nothing.
        moves_to_pc = word & 0xF08F == 0x4000 and word != 0x4030
        return "indirect" if moves_to_pc or word in (0x0110, 0x1300) else "plain", size  # reta, reti


def _operand_words(word: int) -> int:
    """How many words of addresses and numbers follow an instruction's own."""

    def source(register: int) -> bool:
        mode = word >> 4 & 3
        return (mode == 1 and register != 3) or (mode == 3 and register == 0)

    if word >= 0x4000:
        return source(word >> 8 & 15) + (word >> 7 & 1)
    if word < 0x1000:
        return word >> 4 & 15 in (2, 3, 6, 7, 8, 9, 10, 11)
    if word < 0x1300:
        return source(word & 15)
    return word >> 4 in (0x135, 0x138, 0x139, 0x13B)


CORE = Msp430x()
