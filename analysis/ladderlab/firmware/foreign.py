"""Another toolchain's image, laid out as its start-up code would have left it.

That code is for a board that we do not have, so it is not run. Each section goes to its run address, and the
arguments, our generator's state and the stack go above the image's data.
"""

from __future__ import annotations

import os
from itertools import accumulate

from elftools.elf.constants import SH_FLAGS

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.firmware.calling import PREFIX, External, buffer_sizes
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.cores import Section
from ladderlab.firmware.elf import MAX_LOADED_BYTES, Location, Program

HOOK_ENTRY = PREFIX + "hook"
HOOK_FLASH, HOOK_RAM = 4096, 128

_PAGE = 256
# A section further than this from the function is in another memory.
_FLASH_REACH = 2 << 20


class ForeignProgram(Program):
    """An image that is called and not booted. `segments` is its flash, with our generator if it has one."""

    flash: range
    ram: range
    ram_segments: list[tuple[int, bytes]]
    stack: range
    buffers: dict[str, int]
    """The address of each argument."""
    hook_flash: int
    hook_ram: int

    def __init__(
        self, path: str | os.PathLike[str], target: Target, function: str, own: External, operation: Operation
    ) -> None:
        super().__init__(path)
        self._core = target.core
        sections, entry = self._sections(), self.symbol(function)
        data = self._place_data(sections, entry, target, buffer_sizes(operation))
        # Where data has addresses of its own, none of it can lie in flash.
        others = [it for it in sections if not (it.is_data and self._core.data_offset)]
        code = [it for it in others if it.data and it not in data and abs(it.start - entry) < _FLASH_REACH]
        if not any(it.start <= entry < it.stop for it in code):
            raise InputError(f"{function} runs from RAM in {self.path}, and the simulator runs only flash")
        self.segments = sorted((it.start, it.data) for it in code)
        self._place_hook(code)
        self._hook: Program | None = None
        if own.hook_offset:
            self._attach(Program(path, own.hook_offset), own.rng_function)

    def locate(self, address: int) -> Location:
        in_hook = self._hook is not None and 0 <= address - self.hook_flash < HOOK_FLASH
        return self._hook.locate(address) if self._hook and in_hook else super().locate(address)

    def _sections(self) -> list[Section]:
        found: list[Section] = []
        try:
            for section in self.open().iter_sections():
                start, size, flags = section["sh_addr"], section["sh_size"], section["sh_flags"]
                if not (size and flags & SH_FLAGS.SHF_ALLOC) or flags & SH_FLAGS.SHF_TLS:
                    continue
                empty = section["sh_type"] == "SHT_NOBITS"
                # Tables of constructors are marked writable, but lie in flash.
                is_data = bool(flags & SH_FLAGS.SHF_WRITE) and (empty or section["sh_type"] == "SHT_PROGBITS")
                content = b"" if empty else self._bytes(section["sh_offset"], size)
                if located := self._core.locate(Section(section.name, start, start + size, content, is_data)):
                    found.append(located)
                if sum(len(it.data) for it in found) > MAX_LOADED_BYTES:
                    raise ValueError(f"its sections hold more than {MAX_LOADED_BYTES >> 20} MB")
        except ValueError as error:
            raise InputError(f"{self.path} is a truncated or damaged ELF file ({error})") from error
        return found

    def _place_data(
        self, sections: list[Section], entry: int, target: Target, sizes: dict[str, int]
    ) -> list[Section]:
        """Set the RAM and what lies in it, and return the sections that are variables."""
        start, size = target.chip["ram"]
        space, variables, occupied = self._core.place_data(sections, start, entry)
        end = max((it.stop for it in occupied), default=space.start)
        size = max(size, -(-(end - space.start + self._core.stack_room) // _PAGE) * _PAGE)
        self.ram = space[: min(size, (space.stop - space.start) // _PAGE * _PAGE)]
        self.ram_segments = [(it.start, it.data) for it in occupied if it.data]

        self.hook_ram = (self.ram.stop - HOOK_RAM) & ~7
        self.buffers = {
            name: self.hook_ram - depth for name, depth in zip(sizes, accumulate(sizes.values()), strict=True)
        }
        self.stack = range(end, min(self.buffers.values()))
        if not self.stack:
            raise InputError(f"the data of {self.path} leaves no RAM for the arguments and the stack")
        return variables

    def _place_hook(self, code: list[Section]) -> None:
        reachable = [it for it in code if it.start < self._core.code_ceiling]
        self.hook_flash = -(-max(it.stop for it in reachable or code) // 4) * 4
        if not self._core.data_offset and self.ram.start - HOOK_FLASH < self.hook_flash <= self.ram.stop:
            self.hook_flash = self.ram.stop
        start = 0 if self._core.data_offset else min(it.start for it in code) & ~3
        self.flash = range(start, max(self.hook_flash + HOOK_FLASH, *(it.stop for it in code)))

    def _attach(self, hook: Program, name: str) -> None:
        """Add our generator, and make the image's own jump to it."""
        address = self.symbol(name)
        jump = self._core.jump(address, hook.symbol(HOOK_ENTRY))
        following = (it.address - address for it in self.symbols if it.is_code and it.address > address)
        if (self.size(name) or min(following, default=0)) < len(jump):
            raise InputError(
                f"{name} in {self.path.name} is too short to hold a jump of {len(jump)} bytes to our "
                "generator: name the function that it calls, or give it a body"
            )
        ceiling = self._core.code_ceiling
        if any(at + len(data) > ceiling for at, data in hook.segments):
            raise InputError(f"{self.path.name} leaves no flash below {ceiling:#x} for our generator")
        for index, (start, data) in enumerate(self.segments):
            if 0 <= (offset := address - start) < len(data):
                self.segments[index] = (start, data[:offset] + jump + data[offset + len(jump) :])
        self.segments = sorted([*self.segments, *hook.segments])
        ours = [it._replace(name=PREFIX + it.name.removeprefix(PREFIX)) for it in hook.symbols]
        self.symbols += ours
        self._by_name |= {it.name: it for it in ours}
        self._hook = hook
