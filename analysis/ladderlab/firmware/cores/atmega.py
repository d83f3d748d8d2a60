"""The ATmegas. GCC sorts them into families by the size of their flash, and each has its own instructions."""

import struct

from ladderlab.firmware.cores._avr import DATA_SPACE, Avr, family_of
from ladderlab.firmware.cores._base import Boardless, DataLayout, Image, Section, data_within

# No ATmega's RAM starts below the first of these, and every one's I/O ends at the second or before it.
_LOWEST_RAM, _USUAL_RAM = 0x60, 0x200
_AVR4 = 4
_BOARDLESS = Boardless(
    code_of="xmega",
    power_of="xmega",
    borrowed="power model borrowed from the XMEGA",
    chip={"peripherals": "none", "ram": [_USUAL_RAM, 0x2000]},
)
# Our generator, as the XMEGA has it, uses `call`, which the smallest chips lack.
_WITHOUT_CALL = {"flags": ["--target=avr", "-mmcu=atmega88"], "sources": ["chacha.S"]}


class Atmega(Avr):
    title = "ATmega"
    modelled = "the ATmega"
    timings = ("atmega",)
    peripherals = ("none",)

    def __init__(self, number: int, most_flash: int, position: int) -> None:
        """`number` is the family's in e_flags."""
        self.name, self.default_target = f"avr{number}", f"atmega-avr{number}"
        self.position, self.code_ceiling, self._number = position, most_flash, number
        self.boardless = _BOARDLESS._replace(build=_WITHOUT_CALL) if number == _AVR4 else _BOARDLESS

    def claims(self, image: Image) -> bool:
        return family_of(image) == self._number

    def place_data(self, sections: list[Section], ram_start: int, entry: int) -> DataLayout:
        """Where RAM starts differs between chips, and the linker puts the first variable there."""
        starts = (it.start for it in sections if it.is_data and it.start >= _LOWEST_RAM)
        return data_within(range(min(starts, default=ram_start) & ~3, DATA_SPACE), sections)

    def jump(self, source: int, destination: int) -> bytes:
        """The smallest chips lack `jmp`, but their `rjmp` reaches all of the flash."""
        if self._number == _AVR4:
            return struct.pack("<H", 0xC000 | (destination - source - 2) >> 1 & 0xFFF)
        return super().jump(source, destination)


# A two-byte return address reaches 128 KB, whatever the chip has.
CORES = (Atmega(4, 8 << 10, 9), Atmega(5, 128 << 10, 10), Atmega(51, 128 << 10, 11), Atmega(6, 256 << 10, 12))
