"""The memories of another toolchain's image, as its sections describe them."""

from __future__ import annotations

from elftools.elf.constants import SH_FLAGS

from ladderlab.core.errors import InputError
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.cores import Section
from ladderlab.firmware.elf import MAX_LOADED_BYTES, Program

_PAGE = 256
# A section further than this from the function is in another memory.
_FLASH_REACH = 2 << 20


class MemoryMap:
    """Where an image's code and data lie, and what room is left for us."""

    ram: range
    """The RAM with the ordinary variables. Our stack and the arguments go there too."""
    free: range
    """The part of `ram` above the image's data."""
    flash: range
    flash_segments: list[tuple[int, bytes]]
    ram_segments: list[tuple[int, bytes]]

    def __init__(self, program: Program, target: Target, function: str, room: int = 0) -> None:
        """`room` is how many bytes of `free` are needed beside the stack."""
        self._core = core = target.core
        sections, entry = _sections(program, target), program.symbol(function)
        start, size = target.chip["ram"]
        space, variables, occupied = core.place_data(sections, start, entry)
        end = max((it.stop for it in occupied), default=space.start)
        size = max(size, -(-(end - space.start + core.stack_room + room) // _PAGE) * _PAGE)
        self.ram = space[: min(size, (space.stop - space.start) // _PAGE * _PAGE)]
        self.free = range(end, self.ram.stop)
        self.ram_segments = [(it.start, it.data) for it in occupied if it.data]

        # Where data has addresses of its own, none of it can lie in flash.
        others = [it for it in sections if not (it.is_data and core.data_offset)]
        code = [
            it for it in others if it.data and it not in variables and abs(it.start - entry) < _FLASH_REACH
        ]
        if not any(it.start <= entry < it.stop for it in code):
            raise InputError(f"{function} runs from RAM in {program.path}, and the simulator runs only flash")
        self._code = code
        self.flash_segments = sorted((it.start, it.data) for it in code)
        start = 0 if core.data_offset else min(it.start for it in code) & ~3
        self.flash = range(start, max(it.stop for it in code))

    def add_flash(self, size: int, near: int) -> int:
        """The start of `size` bytes of new flash, which a jump from the address `near` can reach."""
        reachable = [it for it in self._code if it.start < self._core.code_ceiling]
        start = -(-max(it.stop for it in reachable or self._code) // 4) * 4
        if not self._core.data_offset and self.ram.start - size < start <= self.ram.stop:
            start = self.ram.stop
        self.flash = range(self.flash.start, max(start + size, self.flash.stop))
        return start


def _sections(program: Program, target: Target) -> list[Section]:
    found: list[Section] = []
    try:
        for section in program.open().iter_sections():
            start, size, flags = section["sh_addr"], section["sh_size"], section["sh_flags"]
            if not (size and flags & SH_FLAGS.SHF_ALLOC) or flags & SH_FLAGS.SHF_TLS:
                continue
            empty = section["sh_type"] == "SHT_NOBITS"
            # Tables of constructors are marked writable, but lie in flash.
            is_data = bool(flags & SH_FLAGS.SHF_WRITE) and (empty or section["sh_type"] == "SHT_PROGBITS")
            content = b"" if empty else program._bytes(section["sh_offset"], size)
            if located := target.core.locate(Section(section.name, start, start + size, content, is_data)):
                found.append(located)
            if sum(len(it.data) for it in found) > MAX_LOADED_BYTES:
                raise ValueError(f"its sections hold more than {MAX_LOADED_BYTES >> 20} MB")
    except ValueError as error:
        raise InputError(f"{program.path} is a truncated or damaged ELF file ({error})") from error
    return found
