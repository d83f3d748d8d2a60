"""Calls a firmware on many devices at once, each with its own RAM, and looks inside at any cycle."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ladderlab.campaign.checks import check_finished
from ladderlab.core.arrays import Indices, Rows
from ladderlab.core.errors import RigError
from ladderlab.firmware.external.pool import Pool
from ladderlab.firmware.foreign import ForeignProgram
from ladderlab.firmware.leakage import Term
from ladderlab.firmware.placement import ALIGNMENT, Placement
from ladderlab.firmware.protocol import Status
from ladderlab.firmware.spans import Spans
from ladderlab.rigs.base import Inputs, Replies
from ladderlab.rigs.sim.caller import Caller
from ladderlab.rigs.sim.columns import Counters
from ladderlab.rigs.sim.engine import Call, Job, Recording
from ladderlab.rigs.sim.probe import Probe
from ladderlab.rigs.sim.shared_key import JOIN, variables_at_entry
from ladderlab.rigs.sim.simulator import BUFFERS, Simulator

_SPARE_RAM = 512
"""The stack is moved down until so many bytes lie between it and the data. Less RAM is quicker to compare."""
_FIRST_PIECE, _LARGEST_PIECE = 1 << 15, 1 << 22
"""A run's path is read in pieces, which grow from about a set-up's cycles to 16 MB."""
_RESULT_ONES = Probe([Term("result_low_ones", 0, 1.0)])


@dataclass(frozen=True)
class Calls:
    """One call on each of several devices."""

    inputs: Inputs
    ram: Rows | None = None
    """What each device holds before the call. It is None after a reset."""

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: slice | Indices) -> Calls:
        return Calls(self.inputs[rows], None if self.ram is None else self.ram[rows])


class Bench:
    """A table of RAM has a row for each device, and a column for each of `addresses`.

    Cycles count from the entry of the function under test.
    """

    def __init__(self, simulator: Simulator, run: Inputs, tick: Callable[[], None]) -> None:
        """`run` is tried, and must give the right result. `tick` is called before each job."""
        self.firmware, self._simulator, self._tick = simulator.firmware, simulator, tick
        self._pool = Pool.of(self.firmware)
        # An image has room for the buffers above its stack.
        top = simulator.stack_top + (
            0 if self.firmware.has_harness else Placement(self.firmware.signature).size
        )
        self._lay_out(top)
        lowest = int(simulator.run(self._job(Calls(run))).lowest_stack[0])
        self._lay_out(top - max(lowest - simulator.scratch - _SPARE_RAM, 0))
        try:
            self.finish(Calls(run))
        except RigError:  # the firmware has a heap above its data
            self._lay_out(top)
            self.finish(Calls(run))

    def _lay_out(self, top: int) -> None:
        """Put the arguments below `top`, and the stack below them."""
        program = self.firmware.program
        start = (
            program.ram.start if isinstance(program, ForeignProgram) else self.firmware.target.chip["ram"][0]
        )
        self._main, self._others = range(start, top), self._simulator.other_rams
        self.addresses = Spans([*self._others.ranges, self._main])
        self.data_bytes = self._column(self._simulator.scratch)
        """The first so many columns are the firmware's variables, and the others its stack."""
        buffers = (top - Placement(self.firmware.signature).size) // ALIGNMENT * ALIGNMENT
        if self.firmware.has_harness and self._simulator.has_placed_buffers:
            self._caller = Caller(self.firmware, self._simulator.registers, program.symbol(BUFFERS), top)
        else:
            self._caller = Caller(self.firmware, self._simulator.registers, buffers, buffers)

    def _column(self, address: int) -> int:
        """That of an address in the main RAM."""
        return len(self._others) + address - self._main.start

    def _job(self, calls: Calls, read: range | None = None) -> Job:
        self._tick()
        firmware, inputs = self.firmware, calls.inputs
        read, read_first = (self._main, self._others.stretches) if read is None else (read, [])
        memory = [] if calls.ram is None else self._others.blocks(calls.ram, self._main.start)
        if calls.ram is None and firmware.variant.key == "shares":
            # The key is split once, so later calls show whether its shares are renewed.
            memory += variables_at_entry(self._simulator, inputs).items()
        call = self._caller.call(inputs, memory, read)
        return Job(call, len(calls), self._simulator.limit, self._simulator.jobs, read_first)

    def finish(self, calls: Calls) -> tuple[Rows, NDArray[np.int64]]:
        """The RAM that the next call starts from, and the cycles of these. Every result is checked."""
        outcomes = self._simulator.run(self._job(calls))
        ram, result = np.hsplit(outcomes.replies, [len(self.addresses)])
        if self.firmware.variant.key == "shares":
            ram = self._after(JOIN, (self._caller.outputs.start,), ram)
        status, outputs = self._caller.reply(np.hstack([ram[:, len(self._others) :], result]), self._main)
        if not self.firmware.own:
            status = outcomes.returned.astype(np.uint8)
        replies = Replies(status, outputs, status == Status.OK, outcomes.cycles)
        check_finished(self.firmware.operation, calls.inputs, replies)
        restart = self.firmware.harness_symbol("random_restart")
        # In an image from another toolchain, our generator lies outside `addresses` and is never kept.
        if self.firmware.has_harness and self.firmware.program.has(restart) and not self._pool:
            ram = self._after(restart, (), ram)
        return self._without_pool(ram), outcomes.cycles

    def _without_pool(self, ram: Rows) -> Rows:
        """Bytes that wait in our generator's pool are no masks. Each call is given a full pool anew."""
        if self._pool:
            ram[:, self._column(self._pool.header.start) :][:, : len(self._pool.addresses)] = 0
        return ram

    def _after(self, function: str, arguments: tuple[int, ...], ram: Rows) -> Rows:
        """The devices' RAM after a call of one of the harness's functions."""
        simulator, start = self._simulator, self._main.start
        memory, read = [(start, np.ascontiguousarray(ram))], (start, len(self._main))
        call = Call(self.firmware.program.symbol(function), arguments, self._caller.stack_top, memory, read)
        return simulator.run(Job(call, len(ram), simulator.limit, simulator.jobs)).replies

    def _record(self, calls: Calls, cycles: range) -> tuple[NDArray[np.int16], Rows]:
        counts = np.empty((len(calls), len(cycles)), np.int16)
        seeds = np.ascontiguousarray(calls.inputs.noise_seeds)
        recording = Recording(_RESULT_ONES, cycles.start, len(cycles), seeds, False, counts)
        return counts, self._simulator.run(self._job(calls), recording).replies[:, : len(self.addresses)]

    def ram_after(self, calls: Calls, cycle: int) -> Rows:
        """The RAM once the instruction of this cycle is done."""
        return self._without_pool(self._record(calls, range(cycle, cycle + 1))[1])

    def result_ones(self, calls: Calls, cycles: range) -> NDArray[np.int16]:
        """How many bits are set in the ALU's result, in each of these cycles."""
        return self._record(calls, cycles)[0]

    def counters(self, calls: Calls, cycles: range) -> Counters:
        """The instruction behind each of these cycles on the first device, as far as its call goes."""
        return self._simulator.program_counters(self._job(calls[:1]), cycles.start, len(cycles))

    def path(self, calls: Calls, stop: int | None = None) -> Iterator[tuple[int, Counters]]:
        """The first device's `counters` up to `stop`, in pieces, each after its first cycle."""
        start, size, stop = 0, _FIRST_PIECE, self._simulator.limit if stop is None else stop
        while start < stop and len(piece := self.counters(calls, range(start, min(start + size, stop)))):
            yield start, piece
            if len(piece) < size:
                return
            start, size = start + size, min(2 * size, _LARGEST_PIECE)

    def follow(self, calls: Calls, entry: int, columns: Indices) -> tuple[bool, set[str]]:
        """What `Simulator.follow` says of these bytes of the first device, from the address `entry` on."""
        marked = [range(address, address + 1) for address in self.addresses.address(columns).tolist()]
        return self._simulator.follow(self._job(calls[:1], self._caller.outputs), entry, marked)

    def without_generator(self, ram: Rows) -> Rows:
        """One device's RAM, with zeros for the block that our generator serves its bytes from."""
        ram = ram.copy()
        for symbol in self.firmware.program.symbols:
            if symbol.name in ("block", self.firmware.harness_symbol("block")) and not symbol.is_code:
                ram[max(self._column(symbol.address), len(self._others)) :][: symbol.size] = 0
        return ram
