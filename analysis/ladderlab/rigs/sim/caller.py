"""Calls of the function under test without the harness: its arguments going in, and its reply coming out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.operation import Role
from ladderlab.firmware.calling import ALIAS, External
from ladderlab.firmware.cores import Value
from ladderlab.firmware.external.pool import seeded
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.placement import (
    ALIGNMENT,
    Placement,
    Result,
    function_result,
    number_bytes,
    setup_result,
)
from ladderlab.firmware.protocol import Status
from ladderlab.firmware.signature import RETURNED_BYTES, AddressArgument, Argument, NumberArgument
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.engine import Call

Blocks = list[tuple[int, Rows]]
Spans = list[tuple[int, int]]


class Caller:
    """The buffers lie from `start` on, and the stack below `stack_top`, with its arguments uppermost."""

    def __init__(
        self, firmware: Firmware, registers: Sequence[tuple[str, int]], start: int, stack_top: int
    ) -> None:
        self._firmware, self._program, self._core = firmware, firmware.program, firmware.target.core
        self._own, self._registers = firmware.own or External("source"), registers
        self._placement, self._start = Placement(firmware.signature), start
        values = [self._value(*each) for each in enumerate(firmware.signature.arguments)]
        self._words, self._stacked = self._core.convention.passed(values)
        self.stack_top = stack_top - -(-len(self._stacked) // ALIGNMENT) * ALIGNMENT
        self._result = function_result(
            self._program, self._core, firmware.function, self._own, firmware.signature
        )
        place = self._own.secret
        self._stored = [(self._address(place.symbol) + place.offset, place.size)] if place else []
        self.blank = [(start + piece.offset, piece.size) for piece in self._placement.blank()]
        """The buffers that start each call as zeros."""
        outputs = self.spans("output")
        first = min((address for address, _ in outputs), default=start)
        self.outputs = range(first, max((sum(span) for span in outputs), default=first))
        """The addresses that hold all of the output's buffers."""

    def spans(self, role: Role) -> Spans:
        """The address and the size of each place where the function finds or leaves bytes of this role."""
        buffers = [(self._start + piece.offset, piece.size) for piece in self._placement.pieces(role)]
        return buffers + self._stored if role == "secret" else buffers

    def call(self, inputs: Inputs, before: Blocks | None = None, read: range | None = None) -> Call:
        """`before` is RAM that earlier calls have left. The reply starts with `read`, or with `outputs`."""
        program, count, read = self._program, len(inputs), self.outputs if read is None else read
        memory = [*(before or ())]
        if before is not None:
            memory += ((address, np.zeros((count, size), np.uint8)) for address, size in self.blank)
        given: dict[Role, Rows] = {"secret": inputs.keys, "public": inputs.points}
        for role, rows in given.items():
            memory += (
                (self._start + offset, rows[:, start : start + size])
                for offset, start, size in self._placement.pieces(role)
            )
        memory += ((address, inputs.keys) for address, _ in self._stored)
        memory += seeded(self._firmware, inputs.seeds).items()
        if self._stacked:
            memory.append((self.stack_top, np.tile(np.frombuffer(self._stacked, np.uint8), (count, 1))))
        setup = self._own.setup
        return Call(
            program.symbol(self._firmware.function),
            self._words,
            self.stack_top,
            [(address, np.ascontiguousarray(rows)) for address, rows in memory],
            (read.start, len(read)),
            self._holding(self._result),
            (self._address(setup), self._stored[0] if self._stored else (0, 0)) if setup else None,
        )

    def reply(self, rows: Rows, read: range | None = None) -> tuple[Rows, Rows]:
        """The status and the output of calls that have returned, from what they read."""
        read, size = self.outputs if read is None else read, self._firmware.operation.size("output")
        result, outputs = rows[:, len(read) :][:, : self._result.size], np.zeros((len(rows), size), np.uint8)
        if self._firmware.signature.returns_output:
            outputs[:, : result.shape[1]] = result[:, :RETURNED_BYTES]
        for offset, start, length in self._placement.pieces("output"):
            outputs[:, start : start + length] = rows[:, self._start + offset - read.start :][:, :length]
        is_done = _succeeded(result, self._result)
        return np.where(is_done, Status.OK, Status.REFUSED).astype(np.uint8), outputs * is_done[:, np.newaxis]

    def setup_alone(self, inputs: Inputs) -> Call:
        """A call of only the set-up, whose reply is for `is_set_up`."""
        return self.call(inputs)._replace(
            function=self._address(self._own.setup),
            read=(0, 0),
            results=self._holding(setup_result(self._program, self._own)),
            setup=None,
        )

    def is_set_up(self, rows: Rows) -> Mask:
        result = setup_result(self._program, self._own)
        return _succeeded(rows[:, : result.size], result)

    def _address(self, name: str) -> int:
        """The harness may have a static of the same name, so an alias comes first."""
        return self._program.symbol(ALIAS + name if self._program.has(ALIAS + name) else name)

    def _holding(self, result: Result) -> list[int]:
        names = [name for name, _ in self._registers]
        return [names.index(name) for name in self._core.convention.result_registers(result.size)]

    def _value(self, index: int, argument: Argument) -> Value:
        if isinstance(argument, NumberArgument):
            return Value(argument.value, number_bytes(argument, self._core))
        if not isinstance(argument, AddressArgument):
            address = self._start + self._placement.offsets[index]
        else:
            address = self._address(argument.symbol)
            if any(
                it.is_code and (it.name, it.address) == (argument.symbol, address)
                for it in self._program.symbols
            ):
                address = int.from_bytes(self._core.code_pointer(address), "little")
        return Value(address, self._core.convention.pointer_bytes)


def _succeeded(values: Rows, result: Result) -> Mask:
    if result.success is None:
        return np.ones(len(values), np.bool_)
    if result.success == "not-negative":
        return values[:, -1] < 0x80
    return np.asarray(values.any(axis=1) == (result.success == "nonzero-ok"))
