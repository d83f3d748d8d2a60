"""The memories of another toolchain's image, as its sections and symbols describe them."""

from __future__ import annotations

import re

from ladderlab.core.errors import InputError
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.elf import Program
from ladderlab.firmware.sections import (
    Loaded,
    functions_in,
    heap_start,
    instructions_in,
    named_bounds,
    named_spans,
    read_sections,
)
from ladderlab.firmware.spans import merged, overlap, without

Segments = list[tuple[int, bytes]]

_PAGE = 256
# Sections that lie further apart than this are in different memories.
_REACH = 1 << 20
# A Cortex-M4's jump goes twice as far, which leaves room for the size of a flash.
_JUMP_REACH = 8 << 20
_LARGEST_RAM = 256 << 20
_MAX_MAIN_RAM = 4 << 20
_BACKUP_RAM = re.compile("ram|bkp|backup|mem", re.IGNORECASE)


class MemoryMap:
    """Where an image's code and data lie, and what room is left for us."""

    ram: range
    """The main RAM, with the heap and usually the variables. Our stack and the arguments go there too."""
    free: range
    """The part of `ram` above the image's data."""
    other_rams: list[range]
    peripherals: list[range]
    """Where the chips of this core have their registers."""
    flash_segments: Segments
    """The sections in flash, and the stored copies of those in RAM."""
    ram_segments: Segments
    ram_code: list[range]
    """The instructions in RAM."""

    def __init__(self, program: Program, target: Target, function: str, room: int = 0) -> None:
        """`room` is how many bytes of `free` are needed beside the stack."""
        self._core = core = target.core
        self._entry = program.symbol(function)
        self.peripherals = core.peripheral_space(target.chip["ram"][0])
        sections = [it for it in read_sections(program, core) if not self._is_registers(it)]
        bounds = named_bounds(program, core)
        self._place_main_ram(program, target, sections, bounds, room)

        in_flash = [it for it in sections if it.section.data and not self._needs_ram(it)]
        self._place_other_rams(sections, in_flash, bounds)
        in_ram = [it for it in sections if it.section.data and self._needs_ram(it)]
        # The small cores have a space for the main RAM, and what their images put past its end is lost.
        self.ram_segments = [
            (it.span.start, it.section.data) for it in in_ram if not without([it.span], self.rams)
        ]
        with_code = [it for it in in_ram if it.is_code and not core.data_offset]
        self.ram_code = _even([part for it in with_code for part in instructions_in(program, it)])
        self._ram_functions = [part for it in with_code for part in functions_in(program, it.span)]
        self._flash_code = [it.span for it in in_flash if it.is_code]
        if not any(self._entry in it for it in (*self._flash_code, *self.ram_code)):
            raise InputError(f"no section of {program.path} holds the instructions of {function}")

        self.flash_segments = sorted((it.span.start, it.section.data) for it in in_flash)
        self._added: list[range] = []
        self._copies: list[tuple[range, int]] = []
        for it in in_ram:
            self._add_stored_copy(it)

    @property
    def rams(self) -> list[range]:
        return [self.ram, *self.other_rams]

    @property
    def variables(self) -> list[range]:
        """All RAM that is the image's own, but for its code."""
        own = [range(self.ram.start, self.free.start), *self.other_rams]
        return without(own, [*self.ram_code, *self._ram_functions])

    @property
    def flashes(self) -> list[range]:
        """The pieces of flash. The first is the main one, all of which can be executed."""
        spans = [*(range(at, at + len(data)) for at, data in self.flash_segments), *self._added]
        if self._core.data_offset:
            return [range(max(it.stop for it in spans))]
        pieces = merged((range(it.start & ~3, it.stop) for it in spans), _REACH, [self.ram, *self.ram_code])
        return sorted(pieces, key=lambda piece: -self._claim_to_be_main(piece)) or [range(0)]

    @property
    def other_code(self) -> list[range]:
        """The instructions outside the main flash."""
        return merged(without(_even([*self._flash_code, *self._added]), self.flashes[:1]) + self.ram_code)

    def add_flash(self, size: int, near: int) -> int:
        """The start of `size` bytes of new flash, which a jump from the address `near` can reach."""
        memories = self.flashes if self._core.data_offset else [*self.flashes, *self.rams]
        home = memories[0]
        if not home or abs(home.start - near) > _JUMP_REACH:
            home = next((it for it in memories if near in it), home)
        held = [range(at, at + len(data)) for at, data in self.flash_segments if at in home]
        start = max((it.stop for it in held if it.start < self._core.code_ceiling), default=home.stop)
        start = -(-start // 4) * 4
        for taken in sorted(memories, key=lambda it: it.start):
            if taken != home and overlap(range(start, start + size), taken):
                start = -(-taken.stop // 4) * 4
        self._added.append(range(start, start + size))
        return start

    def add_code(self, segments: Segments) -> None:
        """Program these into flash. They take the place of a stored copy that lies there."""
        spans = [range(at, at + len(data)) for at, data in segments]
        kept = [
            (part.start, data[part.start - at : part.stop - at])
            for at, data in self.flash_segments
            for part in without([range(at, at + len(data))], spans)
        ]
        self.flash_segments[:] = sorted([*kept, *segments])
        self._added += spans

    def patch(self, address: int, code: bytes) -> None:
        """Overwrite instructions, wherever they lie, and in their stored copy too."""
        places = [(self.flash_segments, address)]
        if any(address in it for it in self.ram_code):
            stored = [address + shift for span, shift in self._copies if address in span]
            places = [(self.ram_segments, address), *((self.flash_segments, it) for it in stored)]
        for segments, place in places:
            for index, (start, data) in enumerate(segments):
                if 0 <= (offset := place - start) < len(data):
                    segments[index] = (start, data[:offset] + code + data[offset + len(code) :])

    def _is_registers(self, loaded: Loaded) -> bool:
        """Some linker scripts lay a struct over a peripheral. Some chips have a small RAM among those."""
        # On the small cores, one chip has RAM where another has registers.
        is_there = self._core.word_bytes == 4 and any(loaded.span.start in it for it in self.peripherals)
        return is_there and loaded.section.is_data and not _BACKUP_RAM.search(loaded.section.name)

    def _needs_ram(self, loaded: Loaded) -> bool:
        if loaded.section.is_data or self._core.data_offset:
            return loaded.section.is_data
        return overlap(loaded.span, range(self.ram.start, self.free.start))

    def _place_main_ram(
        self, program: Program, target: Target, loaded: list[Loaded], bounds: dict[str, int], room: int
    ) -> None:
        core, sections = self._core, [it.section for it in loaded]
        start, size = target.chip["ram"]
        space, _, occupied = core.place_data(sections, start, self._entry)
        heap = heap_start(program)
        # Some `_sbrk` let the heap grow up to the stack pointer, so our stack must be in the heap's RAM.
        if heap is not None and not core.data_offset and not 0 <= heap - space.start < 2 * _REACH:
            near = [it for it in sections if abs(it.start - heap) < _REACH]
            space, _, occupied = core.place_data(near, heap, self._entry)
        end = max((it.stop for it in occupied), default=space.start)

        in_flash = [] if core.data_offset else [it.start for it in sections if it.data and not it.is_data]
        ceiling = min([space.stop, space.start + 2 * _REACH, *(at for at in in_flash if at >= end)])
        named = {name: at for name, at in bounds.items() if space.start < at <= ceiling}
        end = max([end, *(at for name, at in named.items() if "heap" in name)])
        top = max([end + core.stack_room + room, *named.values()])
        size = max(size, -(-(top - space.start) // _PAGE) * _PAGE)
        if size > _MAX_MAIN_RAM:
            raise InputError(
                f"the variables of {program.path} at {space.start:#x} take {end - space.start:,} bytes, and "
                f"with our stack they may take {_MAX_MAIN_RAM >> 20} MB: give large buffers a section of "
                "their own, in another RAM"
            )
        self.ram = space[: min(size, (space.stop - space.start) // _PAGE * _PAGE)]
        self.free = range(end, self.ram.stop)

    def _place_other_rams(
        self, sections: list[Loaded], in_flash: list[Loaded], bounds: dict[str, int]
    ) -> None:
        self.other_rams = []
        if self._core.data_offset:
            return
        stored = [range(it.copied_from, it.copied_from + len(it.span)) for it in sections if it.copied_from]
        spans = [it.span for it in sections if it.section.is_data]
        flash = [*(it.span for it in in_flash), *without(stored, spans)]
        others = [*flash, *self.peripherals]
        named = [it for it in named_spans(bounds) if len(it) <= _LARGEST_RAM]
        spans += [span for span in named if not any(overlap(span, it) for it in others)]
        # A RAM also reaches up to a single symbol that marks its end, such as the top of a stack in it.
        for address in sorted(bounds.values()):
            below = max((it.stop for it in spans if it.start < address), default=address)
            rest = range(below, address)
            if len(rest) <= _REACH and not any(overlap(rest, it) for it in (*others, self.ram)):
                spans.append(rest)
        self.other_rams = merged(without(spans, [self.ram]), _REACH, [*others, self.ram])

    def _add_stored_copy(self, loaded: Loaded) -> None:
        """A function of the image may copy the section to RAM again."""
        if (source := loaded.copied_from) is None:
            return
        copy = range(source, source + len(loaded.span))
        taken = [range(at, at + len(data)) for at, data in self.flash_segments]
        taken += [range(self._core.data_offset, 1 << 33)] if self._core.data_offset else self.rams
        if copy.stop < 1 << 32 and not any(overlap(copy, it) for it in taken):
            self.flash_segments = sorted([*self.flash_segments, (source, loaded.section.data)])
            self._copies.append((loaded.span, source - loaded.span.start))

    def _claim_to_be_main(self, piece: range) -> int:
        """The piece with the function under test is the main one, or else the one with the most code."""
        return (self._entry in piece) << 32 | sum(len(it) for it in self._flash_code if it.start in piece)


def _even(spans: list[range]) -> list[range]:
    """Instructions start at even addresses, and have an even size."""
    return merged(range(it.start + it.start % 2, it.stop & ~1) for it in spans)
