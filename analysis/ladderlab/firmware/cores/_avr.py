"""What the AVR cores share."""

import struct

from ladderlab.firmware.code import Code
from ladderlab.firmware.cores._avr_text import avr_text
from ladderlab.firmware.cores._base import Core, Flow, Image, Section
from ladderlab.firmware.cores._passing import AvrGcc

DATA_SPACE = 0x10000


class Avr(Core):
    family = "AVR"
    word_bytes = 1
    convention = AvrGcc()
    tvla_traces = 20_000
    elf_machine = "EM_AVR"
    data_offset = 0x800000

    def symbol_address(self, value: int, is_function: bool) -> int:
        return value - self.data_offset if value >= self.data_offset else value

    def code_pointer(self, address: int) -> bytes:
        return super().code_pointer(address // 2)

    def other_core(self, image: Image) -> str:
        family = family_of(image)
        name = f"avrxmega{family - 100}" if family > 100 else f"avr{family}"
        return f"an AVR of the family {name}, which has other instructions, memory or timing"

    def locate(self, section: Section) -> Section | None:
        """The EEPROM and the fuses lie above the data."""
        if section.start >= self.data_offset + DATA_SPACE:
            return None
        shift = self.data_offset if section.start >= self.data_offset else 0
        return section._replace(start=section.start - shift, stop=section.stop - shift, is_data=shift > 0)

    def jump(self, source: int, destination: int) -> bytes:
        """The instruction `jmp`, whose address counts words."""
        first = 0x940C | destination >> 18 << 4 | destination >> 17 & 1
        return struct.pack("<2H", first, destination >> 1 & 0xFFFF)

    def disassemble(self, code: Code, address: int) -> str:
        return avr_text(code.words(address), address) or super().disassemble(code, address)

    def flow(self, words: tuple[int, ...]) -> tuple[Flow, int]:
        word = words[0]
        # These are jmp and call, and lds and sts.
        size = 4 if word & 0xFE0C == 0x940C or word & 0xFC0F == 0x9000 else 2
        if word >> 12 == 0xD or word & 0xFE0E == 0x940E or word & 0xFFEF == 0x9509:  # rcall, call, icall
            return "call", size
        return "indirect" if word & 0xFFEF in (0x9508, 0x9409) else "plain", size  # ret, ijmp


def family_of(image: Image) -> int:
    """The number that e_flags gives the family of the image's chip."""
    return image.elf["e_flags"] & 0x7F
