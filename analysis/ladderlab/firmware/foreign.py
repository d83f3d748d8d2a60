"""Another toolchain's image, laid out as its start-up code would have left it.

That code is for a board that we do not have, so it is not run. Each section goes to its run address, and the
arguments, our generator's state and the stack go above the image's data.
"""

from __future__ import annotations

import os
from itertools import starmap

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.core.wording import option
from ladderlab.firmware.calling import PREFIX, External
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.code import Code
from ladderlab.firmware.elf import Location, Program
from ladderlab.firmware.memory_map import MemoryMap
from ladderlab.firmware.placement import Placement
from ladderlab.firmware.spans import Spans, merged

HOOK_ENTRY = PREFIX + "hook"
HOOK_FLASH, HOOK_RAM = 4096, 128
_LEAST_STACK = 64
_NEAR = 64 << 10
"""Code that lies no further apart shares a span of `code_space`, since each span costs time."""


class ForeignProgram(Program):
    """An image that is called and not booted. `segments` is its flash, with our generator if it has one."""

    memory: MemoryMap
    ram: range
    ram_segments: list[tuple[int, bytes]]
    stack: range
    """The buffers of the arguments start where it stops."""
    hook_flash: int
    hook_ram: int
    has_warned = False
    """Whether the user has been told of its writes to peripherals."""

    def __init__(
        self, path: str | os.PathLike[str], target: Target, function: str, own: External, operation: Operation
    ) -> None:
        super().__init__(path)
        self._core = target.core
        buffers = Placement(own.signature(operation)).size
        self.memory = memory = MemoryMap(self, target, function, own.pool + (0 if own.is_plain else buffers))
        self.segments, self.ram_segments, self.ram = memory.flash_segments, memory.ram_segments, memory.ram
        self._place_arguments(buffers, own.pool)
        replaced = own.rng_function if own.rng_function and self.has(own.rng_function) else function
        self.hook_flash = memory.add_flash(HOOK_FLASH, near=self.symbol(replaced))
        self._hook: Program | None = None
        if own.hook_offset:
            self._attach(Program(path, own.hook_offset), own.rng_function)

    def locate(self, address: int) -> Location:
        in_hook = self._hook is not None and self._hook.code_around(address).data
        return self._hook.locate(address) if self._hook and in_hook else super().locate(address)

    @property
    def code_space(self) -> Spans:
        main = self.memory.flashes[0]
        return Spans(merged([range(main.start, main.stop + main.stop % 2), *self.memory.other_code], _NEAR))

    def code_around(self, address: int) -> Code:
        if any(address in it for it in self.memory.ram_code):
            return next(code for code in starmap(Code, self.ram_segments) if code.holds(address))
        return super().code_around(address)

    def _place_arguments(self, buffers: int, pool: int) -> None:
        self.hook_ram = (self.ram.stop - HOOK_RAM - pool) & ~7
        self.stack = range(self.memory.free.start, self.hook_ram - buffers)
        if len(self.stack) < _LEAST_STACK:
            raise InputError(
                f"the data of {self.path} leaves {len(self.memory.free):,} bytes of RAM, in which the "
                f"{buffers:,} of the buffers of {option('args')} and a stack do not fit"
            )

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
        self.memory.patch(address, jump)
        self.memory.add_code(hook.segments)
        ours = [it._replace(name=PREFIX + it.name.removeprefix(PREFIX)) for it in hook.symbols]
        self.symbols += ours
        self._by_name |= {it.name: it for it in ours}
        self._hook = hook
