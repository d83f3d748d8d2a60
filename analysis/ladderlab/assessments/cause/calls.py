"""Follows a run's calls and returns through its program counters."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.cause.frames import cause_of, frames_at
from ladderlab.assessments.place import Cause
from ladderlab.core.arrays import Indices
from ladderlab.firmware.cores import Flow
from ladderlab.firmware.image import Firmware

Counters = NDArray[np.uint32]
"""The address of the instruction behind each cycle."""

MAX_DEPTH = 256
"""Deeper calls get no frame, so that code which calls and never returns cannot fill the memory."""
_ROOT = 0


class _Call(NamedTuple):
    """A call that has not returned."""

    parent: int
    """The number of the call in which it was made."""
    site: int
    back: int | None
    """Where it returns to. A tail call returns with its parent."""
    function: int | None
    """The start of the function that it entered."""
    depth: int


class _Instruction(NamedTuple):
    flow: Flow
    following: int
    function: int | None


class CallTree:
    """Every call stack of one run, each under a number, and the cycles in which it holds.

    A jump from one function into another counts as a call that returns with its caller. A return is an
    indirect jump to the address after an open call, so recursion keeps its depth.
    """

    def __init__(self, firmware: Firmware) -> None:
        self._firmware = firmware
        self.cycles = 0
        """How many cycles were followed."""
        self.called_at: int | None = None
        """The first cycle of the function under test, once it has been called."""
        self._entry = firmware.program.symbol(firmware.function)
        self._calls = [_Call(_ROOT, 0, None, None, 0)]
        self._numbers: dict[_Call, int] = {}
        self._instructions: dict[int, _Instruction] = {}
        self._starts: list[Indices] = [np.zeros(1, np.intp)]
        self._stacks: list[Indices] = [np.full(1, _ROOT, np.intp)]
        self._current = _ROOT
        self._last: Counters = np.empty(0, np.uint32)

    def starts_in(self, counters: Counters, address: int) -> Indices:
        """Where among the run's next cycles the instruction at `address` starts, within the tested call."""
        is_start = counters == address
        is_start[1:] &= ~is_start[:-1]
        is_start[:1] &= address not in self._last
        if self.called_at is None:
            is_start &= np.logical_or.accumulate(counters == self._entry)
        return np.flatnonzero(is_start)

    def follow(self, counters: Counters) -> None:
        """Take the run's next cycles."""
        if self.called_at is None and (is_entry := counters == self._entry).any():
            self.called_at = self.cycles + int(is_entry.argmax())
        first, self.cycles = self.cycles - len(self._last), self.cycles + len(counters)
        counters = np.concatenate([self._last, counters])
        self._last = counters[-1:].copy()
        if len(counters) < 2:
            return
        turns = self._turns(counters)
        stacks = np.empty(len(turns), np.intp)
        moves: dict[tuple[int, int, int], int] = {}
        for index, jump in enumerate(
            zip(counters[turns - 1].tolist(), counters[turns].tolist(), strict=True)
        ):
            if (move := (self._current, *jump)) not in moves:
                moves[move] = self._after(*move)
            stacks[index] = self._current = moves[move]
        self._starts.append(first + turns)
        self._stacks.append(stacks)

    def stacks_at(self, cycles: Indices) -> Indices:
        """The number of the stack in each of these cycles."""
        found = np.searchsorted(np.concatenate(self._starts), cycles, "right") - 1
        return np.concatenate(self._stacks)[found]

    def sites(self, stack: int) -> list[int]:
        """The address of each call in a stack, innermost first."""
        sites = []
        while stack != _ROOT:
            sites.append(self._calls[stack].site)
            stack = self._calls[stack].parent
        return sites

    def causes(self, cycles: Indices, addresses: Indices) -> list[Cause]:
        """The instructions at these addresses, with their calls from the function under test down.

        Each is the one in its cycle, or the next to start after it.
        """
        starts, stacks = np.concatenate(self._starts), np.concatenate(self._stacks)
        rows = np.searchsorted(starts, cycles, "right") - 1
        outer = [] if self.called_at is None else self.sites(int(self.stacks_at(np.array(self.called_at))))
        alone, frames = cache(partial(cause_of, self._firmware)), cache(partial(frames_at, self._firmware))
        found: dict[tuple[int, int], Cause] = {}
        causes = []
        for row, address in zip(rows.tolist(), addresses.tolist(), strict=True):
            # The next instruction may be the first of another function.
            entered = [self._calls[stack].function for stack in stacks[row : row + 2]]
            is_next = entered[0] != entered[-1] == self._instruction(address).function
            key = address, int(stacks[row + is_next])
            if key not in found:
                sites = self.sites(key[1])
                if outer and sites[-len(outer) :] == outer:
                    del sites[-len(outer) :]
                found[key] = replace(alone(address), stack=sum(map(frames, sites), alone(address).stack))
            causes.append(found[key])
        return causes

    def _turns(self, counters: Counters) -> Indices:
        """The cycles that follow a call or an indirect jump, or that are the first in another function."""
        code = self._firmware.program.code_space
        slots = code.index(counters) >> 1
        is_used = np.zeros(int(slots.max()) + 1, np.bool_)
        is_used[slots] = True
        used = np.flatnonzero(is_used)
        known = [self._instruction(address) for address in code.address(2 * used).tolist()]
        leaves, functions = np.zeros_like(is_used), np.zeros(len(is_used), np.uint32)
        leaves[used] = [instruction.flow != "plain" for instruction in known]
        functions[used] = [instruction.function or 0 for instruction in known]
        function = functions[slots]
        turns = (leaves[slots[:-1]] & (slots[1:] != slots[:-1])) | (function[1:] != function[:-1])
        return np.flatnonzero(turns) + 1

    def _instruction(self, address: int) -> _Instruction:
        if address not in self._instructions:
            program, core = self._firmware.program, self._firmware.target.core
            flow, size = core.flow(program.code_around(address).words(address))
            self._instructions[address] = _Instruction(flow, address + size, program.function_start(address))
        return self._instructions[address]

    def _after(self, stack: int, source: int, destination: int) -> int:
        """The stack after the instruction at `source` has led to `destination`."""
        (flow, following, left), entered = self._instruction(source), self._instruction(destination).function
        if flow == "call" and destination != following:
            # A Cortex-M0 also calls a far label of the same function in order to jump there.
            is_jump = entered == left and entered not in (destination, None)
            return stack if is_jump else self._enter(stack, source, following, entered)
        if flow == "indirect":
            open_call = stack
            while open_call != _ROOT and self._calls[open_call].back != destination:
                open_call = self._calls[open_call].parent
            if open_call != _ROOT:
                return self._calls[open_call].parent
        if entered == left:
            return stack
        # Assembly that jumps back into the function that it came from is in that function's frame again.
        earlier = stack
        while earlier != _ROOT and self._calls[earlier].function != entered:
            if self._calls[earlier].back is not None:
                return self._enter(stack, source, None, entered)
            earlier = self._calls[earlier].parent
        if earlier != _ROOT:
            return earlier
        # No call is open. This is the return from the trigger's routine, or a jump at the outermost level.
        outermost = stack if stack == _ROOT else self.sites(stack)[-1]
        if flow == "indirect" and destination != entered:
            return _ROOT
        if stack != _ROOT and self._instruction(outermost).function == entered:
            return _ROOT
        return self._enter(stack, source, None, entered)

    def _enter(self, stack: int, site: int, back: int | None, function: int | None) -> int:
        if self._calls[stack].depth == MAX_DEPTH:
            return stack
        call = _Call(stack, site, back, function, self._calls[stack].depth + 1)
        if call not in self._numbers:
            self._numbers[call] = len(self._calls)
            self._calls.append(call)
        return self._numbers[call]
