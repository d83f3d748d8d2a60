"""The MSP430X, with the small code and data models."""

import re
import struct

from ladderlab.core.errors import InputError
from ladderlab.firmware.cores._base import Core, DataLayout, Image, Section, data_within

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
    timings = ("cpux",)
    peripherals = ("fr5969",)
    tvla_traces = 30_000
    elf_machine = "EM_MSP430"
    code_ceiling = 0xFF80  # The signatures and interrupt vectors start here.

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


CORE = Msp430x()
