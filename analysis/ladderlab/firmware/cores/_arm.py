"""What the Cortex-M cores share."""

import re
import struct
from typing import Any

from ladderlab.firmware.code import Code
from ladderlab.firmware.cores._base import Core, DataLayout, Flow, Image, Section
from ladderlab.firmware.cores._passing import Aapcs

# A section further than this from the ordinary variables is in another memory.
_RAM_REACH = 1 << 20
# These are values of Tag_CPU_arch, from Arm's "Addenda to the ABI".
_NOT_MODELLED = {
    13: "a Cortex-M7, which has caches and issues two instructions at once",
    21: "a Cortex-M55 or M85 (ARMv8.1-M)",
}
# Arm's regions for the chip's peripherals and for the core's own, and the few blocks that vendors put
# elsewhere: the controllers of external memory, the RP2040's fast I/O, and that of the Kinetis.
_PERIPHERALS = (
    range(0x4000_0000, 0x6000_0000),
    range(0xA000_0000, 0xA000_2000),
    range(0xD000_0000, 0xD001_0000),
    range(0xE000_0000, 0xE010_0000),
    range(0xF000_0000, 0xF001_0000),
    range(0xF800_0000, 0xF800_1000),
)
# A Thumb instruction whose first halfword is this or more has a second.
_WIDE = 0xE800
# The last of the four instructions that an `it` governs starts at most so many bytes after it.
_IT_REACH = 14


class CortexM(Core):
    family = "Cortex-M"
    word_bytes = 4
    convention = Aapcs()
    peripherals: tuple[str, ...] = ("stm32f0", "stm32f4")
    trigger_pins = 16
    elf_machine = "EM_ARM"
    stack_room = 64 << 10
    hook_source = "hook_arm.S"
    is_v8 = False
    uneven = rb"[\x90-\x9f\xb0-\xbf]\xfb[\xf0-\xff][\xf0-\xff]"
    """A pattern for the bytes of the instructions whose time depends on their operands: SDIV and UDIV."""

    def symbol_address(self, value: int, is_function: bool) -> int:
        """Bit 0 of a function's symbol only says that it is Thumb code."""
        return value & ~1 if is_function else value

    def code_pointer(self, address: int) -> bytes:
        return (address | 1).to_bytes(4, "little")

    def other_core(self, image: Image) -> str | None:
        tags = attributes(image)
        if "TAG_CPU_ARCH" not in tags:
            return None
        return _NOT_MODELLED.get(tags["TAG_CPU_ARCH"], "an Arm core that is not a Cortex-M")

    def peripheral_space(self, ram_start: int) -> list[range]:
        return list(_PERIPHERALS)

    def place_data(self, sections: list[Section], ram_start: int, entry: int) -> DataLayout:
        """Of a chip's several memories, the RAM is the one with the ordinary variables."""
        data = [it for it in sections if it.is_data]
        main = max(data, key=lambda it: (it.name in (".data", ".bss"), it.stop - it.start), default=None)
        variables = [it for it in data if main and abs(it.start - main.start) < _RAM_REACH]
        start = min((it.start for it in variables), default=ram_start) & ~3
        occupied = [it for it in sections if 0 <= it.start - start < 2 * _RAM_REACH]
        return DataLayout(range(start, 1 << 32), variables, occupied)

    def jump(self, source: int, destination: int) -> bytes:
        return branch(destination - source, link=False)

    def flow(self, words: tuple[int, ...]) -> tuple[Flow, int]:
        first, second = words[:2]
        if first < _WIDE:
            if first & 0xFF87 == 0x4780:  # blx
                return "call", 2
            # These are bx, pop with pc, and mov to pc.
            is_indirect = first & 0xFF87 in (0x4700, 0x4687) or first >> 8 == 0xBD
            return "indirect" if is_indirect else "plain", 2
        if first >> 11 == 0x1E and second & 0xD000 == 0xD000:  # bl
            return "call", 4
        loads_many = first & 0xFFD0 in (0xE890, 0xE910) and second >> 15 == 1
        loads_one = first & 0xFF70 == 0xF850 and second >> 12 == 15
        return "indirect" if loads_many or loads_one else "plain", 4

    def uneven_instructions(self, code: Code) -> list[int]:
        return [code.start + it.start() for it in re.finditer(b"(?=%s)" % self.uneven, code.data, re.DOTALL)]

    def disassemble(self, code: Code, address: int) -> str:
        """Capstone starts at the `it` before the instruction, if there is one, to learn its condition."""
        import capstone

        mode = capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS | (capstone.CS_MODE_V8 if self.is_v8 else 0)
        reader = capstone.Cs(capstone.CS_ARCH_ARM, mode)
        earlier = range(address - 2, address - _IT_REACH - 2, -2)
        for start in (*(at for at in earlier if _is_it(code, at)), address):
            for at, _, name, operands in reader.disasm_lite(code.read(start, address + 4 - start), start):
                if at == address:
                    return f"{name} {operands}".strip()
        return super().disassemble(code, address)


def _is_it(code: Code, address: int) -> bool:
    """Whether an `it` starts here. The second half of a wide branch can look like one."""
    word = int.from_bytes(code.read(address, 2), "little")
    return word >> 8 == 0xBF and word & 15 != 0 and code.words(address - 2)[0] >> 11 != 0x1E


def attributes(image: Image) -> dict[str, Any]:
    """The image's build attributes, by their tags."""
    tags: dict[str, Any] = {}
    for section in image.elf.iter_sections("SHT_ARM_ATTRIBUTES"):
        for vendor in section.iter_subsections("aeabi"):  # type: ignore[attr-defined]
            for part in vendor.iter_subsubsections():
                tags |= {attribute.tag: attribute.value for attribute in part.iter_attributes()}
    return tags


def branch(distance: int, *, link: bool) -> bytes:
    """The 32-bit instruction `bl`, or `b.w`, that goes `distance` bytes from its own address."""
    offset = (distance - 4) >> 1
    sign = offset >> 23 & 1
    first, second = (~(offset >> bit ^ sign) & 1 for bit in (22, 21))
    low = 0x9000 | link << 14 | first << 13 | second << 11 | offset & 0x7FF
    return struct.pack("<2H", 0xF000 | sign << 10 | offset >> 11 & 0x3FF, low)
