"""Another toolchain's image, laid out as its start-up code would have left it.

That code is for a board that we do not have, so it is not run. Each section goes to its run address, and the
arguments, our generator's state and the stack go above the image's data.
"""

from __future__ import annotations

import os
import re
import struct
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS

from ladderlab.core.errors import InputError
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.elf import AVR_DATA, MAX_LOADED_BYTES, Location, Program
from ladderlab.firmware.external.interface import BUFFERS, PREFIX, Own

HOOK_ENTRY = PREFIX + "hook"
HOOK_FLASH, HOOK_RAM = 4096, 128

_PAGE = 256
# A section further than this from the function, or from the data, is in another memory.
_FLASH_REACH, _RAM_REACH = 2 << 20, 1 << 20
_STACK_ROOM = {"arm": 64 << 10, "avr": 1024, "msp430": 1024}
_MSP430_VECTORS = 0xFF80


class _Section(NamedTuple):
    name: str
    start: int
    stop: int
    data: bytes
    is_data: bool


class ForeignProgram(Program):
    """`segments` is its flash, with our generator if it has one."""

    flash: range
    ram: range
    ram_segments: list[tuple[int, bytes]]
    stack: range
    buffers: dict[str, int]
    """The address of each argument."""
    hook_flash: int
    hook_ram: int

    def __init__(self, path: str | os.PathLike[str], target: Target, function: str, own: Own) -> None:
        super().__init__(path)
        sections, entry = self._sections(), self.symbol(function)
        data = self._place_data(sections, entry, target)
        # The AVR's data has addresses of its own.
        others = [it for it in sections if not it.is_data] if self.machine == "avr" else sections
        code = [it for it in others if it.data and it not in data and abs(it.start - entry) < _FLASH_REACH]
        if not any(it.start <= entry < it.stop for it in code):
            raise InputError(f"{function} runs from RAM in {self.path}, and the simulator runs only flash")
        self.segments = sorted((it.start, it.data) for it in code)
        self._place_hook(code)
        self._hook: Program | None = None
        if own.hook_offset:
            self._attach(Program(path, own.hook_offset), own.rng_function, target)

    def locate(self, address: int) -> Location:
        in_hook = self._hook is not None and 0 <= address - self.hook_flash < HOOK_FLASH
        return self._hook.locate(address) if self._hook and in_hook else super().locate(address)

    def _sections(self) -> list[_Section]:
        found: list[_Section] = []
        try:
            for section in self.open().iter_sections():
                start, size, flags = section["sh_addr"], section["sh_size"], section["sh_flags"]
                if not (size and flags & SH_FLAGS.SHF_ALLOC) or flags & SH_FLAGS.SHF_TLS:
                    continue
                empty = section["sh_type"] == "SHT_NOBITS"
                # Tables of constructors are marked writable, but lie in flash.
                is_data = bool(flags & SH_FLAGS.SHF_WRITE) and (empty or section["sh_type"] == "SHT_PROGBITS")
                if self.machine == "avr":
                    if start >= AVR_DATA + 0x10000:  # EEPROM and fuses
                        continue
                    is_data, start = start >= AVR_DATA, start % AVR_DATA
                content = b"" if empty else self._bytes(section["sh_offset"], size)
                found.append(_Section(section.name, start, start + size, content, is_data))
                if sum(len(it.data) for it in found) > MAX_LOADED_BYTES:
                    raise ValueError(f"its sections hold more than {MAX_LOADED_BYTES >> 20} MB")
        except ValueError as error:
            raise InputError(f"{self.path} is a truncated or damaged ELF file ({error})") from error
        return found

    def _place_data(self, sections: list[_Section], entry: int, target: Target) -> list[_Section]:
        """Sets the RAM and what lies in it. Gives the sections that are variables."""
        start, size = target.chip["ram"]
        data = [it for it in sections if it.is_data]
        if self.machine == "arm":
            # Of several memories, the one with the ordinary variables.
            main = max(data, key=lambda it: (it.name in (".data", ".bss"), it.stop - it.start), default=None)
            data = [it for it in data if main and abs(it.start - main.start) < _RAM_REACH]
            start, ceiling = min((it.start for it in data), default=start) & ~3, 1 << 32
            inside = [it for it in sections if 0 <= it.start - start < 2 * _RAM_REACH]
        else:
            flash_start = min(
                (it.start for it in sections if not it.is_data and it.start > start), default=entry
            )
            ceiling = 0x10000 if self.machine == "avr" else flash_start
            inside = data = [it for it in data if start <= it.start < ceiling]
        reserved = [it for it in inside if not it.data and re.search("stack|heap", it.name, re.IGNORECASE)]
        end = max((it.stop for it in inside if self.machine == "arm" or it not in reserved), default=start)
        size = max(size, -(-(end - start + _STACK_ROOM[self.machine]) // _PAGE) * _PAGE)
        self.ram = range(start, start + min(size, (ceiling - start) // _PAGE * _PAGE))
        self.ram_segments = [(it.start, it.data) for it in inside if it.data]

        self.hook_ram = (self.ram.stop - HOOK_RAM) & ~7
        self.buffers = {name: self.hook_ram - 32 * (index + 1) for index, name in enumerate(BUFFERS)}
        self.stack = range(end, min(self.buffers.values()))
        if not self.stack:
            raise InputError(f"the data of {self.path} leaves no RAM for the arguments and the stack")
        return data

    def _place_hook(self, code: list[_Section]) -> None:
        below_vectors = [it for it in code if self.machine != "msp430" or it.start < _MSP430_VECTORS]
        self.hook_flash = -(-max(it.stop for it in below_vectors or code) // 4) * 4
        if self.machine == "arm" and self.ram.start - HOOK_FLASH < self.hook_flash <= self.ram.stop:
            self.hook_flash = self.ram.stop
        start = 0 if self.machine == "avr" else min(it.start for it in code) & ~3
        self.flash = range(start, max(self.hook_flash + HOOK_FLASH, *(it.stop for it in code)))

    def _attach(self, hook: Program, name: str, target: Target) -> None:
        """Adds our generator, and makes the image's own jump to it."""
        address = self.symbol(name)
        jump = _jump(target.chip["core"], address, hook.symbol(HOOK_ENTRY))
        following = (it.address - address for it in self.symbols if it.is_code and it.address > address)
        if (self.size(name) or min(following, default=0)) < len(jump):
            raise InputError(
                f"{name} in {self.path.name} is too short to hold a jump of {len(jump)} bytes to our "
                "generator: name the function that it calls, or give it a body"
            )
        if self.machine == "msp430" and any(at + len(data) > _MSP430_VECTORS for at, data in hook.segments):
            raise InputError(f"{self.path.name} leaves no flash below 64 KB for our generator")
        for index, (start, data) in enumerate(self.segments):
            if 0 <= (offset := address - start) < len(data):
                self.segments[index] = (start, data[:offset] + jump + data[offset + len(jump) :])
        self.segments = sorted([*self.segments, *hook.segments])
        ours = [it._replace(name=PREFIX + it.name.removeprefix(PREFIX)) for it in hook.symbols]
        self.symbols += ours
        self._by_name |= {it.name: it for it in ours}
        self._hook = hook


def _jump(core: str, source: int, destination: int) -> bytes:
    """Instructions at `source` that hand a call on to `destination`, with its arguments."""
    if core == "avr":
        return struct.pack(
            "<2H", 0x940C | destination >> 18 << 4 | destination >> 17 & 1, destination >> 1 & 0xFFFF
        )
    if core == "msp430x":
        return struct.pack("<2H", 0x4030, destination & 0xFFFF)
    if core == "armv7em":
        return _thumb_branch(destination - source, link=False)
    # The M0's only far branch is a call: push {r4, lr}; bl; pop {r4, pc}.
    return b"\x10\xb5" + _thumb_branch(destination - source - 2, link=True) + b"\x10\xbd"


def _thumb_branch(distance: int, *, link: bool) -> bytes:
    offset = (distance - 4) >> 1
    sign = offset >> 23 & 1
    first, second = (~(offset >> bit ^ sign) & 1 for bit in (22, 21))
    low = 0x9000 | link << 14 | first << 13 | second << 11 | offset & 0x7FF
    return struct.pack("<2H", 0xF000 | sign << 10 | offset >> 11 & 0x3FF, low)
