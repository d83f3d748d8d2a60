"""The flow of an image's code: what each instruction can lead to, without running it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count
from typing import NamedTuple

from ladderlab import _engine
from ladderlab.firmware.foreign import ForeignProgram
from ladderlab.rigs.sim.simulator import Simulator

COMPUTED = ("computed jump", "computed call", "return")
"""The flows whose target comes from a register or from memory."""


class Line(NamedTuple):
    """One instruction."""

    flow: str
    """next, branch, guard (an IT instruction), jump, call, stop, or one of `COMPUTED`."""
    operand: int
    """The target, or the number of instructions that a guard governs."""
    length: int
    end: int
    """The instruction that ends its block: the first from here on whose flow is not "next"."""


class Chart:
    """The code of a simulator's image."""

    def __init__(self, simulator: Simulator) -> None:
        self._program, self._core = simulator.firmware.program, simulator.firmware.target.core
        code = [symbol for symbol in self._program.symbols if symbol.is_code]
        self.labels = {symbol.address for symbol in code}
        """The addresses that code symbols name."""
        self._stops = {
            it.address: it.address + it.size
            for it in sorted(code, key=lambda symbol: symbol.size)
            if it.size and self._program.function_start(it.address) == it.address
        }
        tables = {address for address, is_data in self._program.data_marks.items() if is_data}
        self.engine: _engine.Chart = simulator.chart(list(self._stops.items()), tables)
        self._flows, self._stretches = self.engine.flows, self.engine.lines()
        self._known: dict[int, Line] = {}
        self._cases: dict[int, list[int]] = {}

    def at(self, address: int) -> Line:
        """The instruction at `address`. Outside the code, it is one that stops."""
        return self._known.get(address) or self._known.setdefault(address, self._read(address))

    def _read(self, address: int) -> Line:
        start, lines = self._stretches[bisect_right(self._stretches, address, key=lambda it: it[0]) - 1]
        index, is_odd = divmod(address - start, 2)
        if is_odd or not 0 <= index < len(lines):
            return Line("stop", 0, 2, address)
        flow, *numbers = lines[index].tolist()
        return Line(self._flows[flow], *numbers)

    def function(self, address: int) -> int | None:
        """The start of the function that holds `address`, if a symbol gives its size."""
        start = self._program.function_start(address)
        return start if start is not None and address < self._stops.get(start, 0) else None

    def between(self, first: int, last: int) -> Iterator[int]:
        """The instructions from `first` to `last`, both included."""
        while first <= last:
            yield first
            first += self.at(first).length

    def reachable(self, starts: Iterable[int]) -> set[int]:
        """The instructions to which any series of branches, calls and `switch` cases leads from `starts`."""
        found: set[int] = set()
        while added := self._descend(starts, found):
            starts = self.cases_among(added)
        return found

    def cases_among(self, addresses: Iterable[int]) -> list[int]:
        """The cases that these instructions can pick."""
        functions = {self.function(address) for address in addresses if self._dispatches(address)}
        return [case for function in functions for case in self.cases(function)]

    def cases(self, function: int | None) -> list[int]:
        """Where the cases of a function's `switch` start: the code in it to which only a table can lead."""
        if function is None:
            return []
        if function not in self._cases:
            extent, found, cases = range(function, self._stops[function]), set[int](), []
            if any(map(self._dispatches, self._descend([function], found, extent))):
                address = function
                while address in extent:
                    if address not in found and self._is_code_to_block_end(address, extent):
                        cases.append(address)
                        self._descend([address], found, extent)
                    address += self.at(address).length if address in found else 2
            self._cases[function] = cases
        return self._cases[function]

    def beside(self, function: int) -> set[int]:
        """The functions that share a table of pointers with this one, in the image's data."""
        program, pointer = self._program, self._core.code_pointer(function)
        pointers, size = {self._core.code_pointer(start): start for start in self._stops}, len(pointer)
        found = set()
        variables = program.ram_segments if isinstance(program, ForeignProgram) else []
        for _, data in (*program.segments, *variables):
            place = -1
            while (place := data.find(pointer, place + 1)) >= 0:
                for step in (-size, size):
                    for offset in count(place + step, step):
                        if offset < 0 or (neighbour := pointers.get(data[offset : offset + size])) is None:
                            break
                        found.add(neighbour)
        return found

    def _descend(self, starts: Iterable[int], found: set[int], extent: range = range(1 << 32)) -> list[int]:
        """Add to `found` what the encodings lead to within `extent`, and give what was added."""
        waiting, added = list(starts), []
        while waiting:
            address = waiting.pop()
            if address in found or address not in extent:
                continue
            found.add(address)
            added.append(address)
            line = self.at(address)
            following = address + line.length
            if line.flow == "next":
                waiting.append(following)
                continue
            if line.flow in ("branch", "jump", "call"):
                waiting.append(line.operand)
            if line.flow in ("branch", "guard"):
                waiting.append(following)
            if line.flow == "guard":
                # The last instruction of the block may be a jump that is passed over.
                for _ in range(line.operand):
                    following += self.at(following).length
                waiting.append(following)
            # A call that ends its function, or stands before data, does not come back there.
            if line.flow.endswith("call") and not (following in self._stops or self._is_data(following)):
                waiting.append(following)
        return added

    def _dispatches(self, address: int) -> bool:
        """Whether this instruction may pick a case, by itself or through one of GCC's helpers."""
        line = self.at(address)
        if line.flow == "call":
            return self._is_data(address + line.length)
        if line.flow == "jump" and self.function(line.operand) != self.function(address):
            line = self.at(self.at(line.operand).end)
        return line.flow == "computed jump"

    def _is_code_to_block_end(self, address: int, extent: range) -> bool:
        """Whether a block starts here, and not the padding before a table or the function's end."""
        end = self.at(address).end
        return end in extent and not any(map(self._is_data, self.between(address, end)))

    def _is_data(self, address: int) -> bool:
        starts, are_data = self._mapping
        return are_data[bisect_right(starts, address) - 1]

    @cached_property
    def _mapping(self) -> tuple[list[int], list[bool]]:
        """Where code and data take turns. Arm's compilers put tables among the code, and mark them so."""
        marks = [(-1, False), *sorted(self._program.data_marks.items())]
        return [address for address, _ in marks], [is_data for _, is_data in marks]
