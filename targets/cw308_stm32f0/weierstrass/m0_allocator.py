"""Turns code on values into a Cortex-M0 routine.

Arithmetic reaches only r0-r7. Where none of them is free, the value that can wait longest leaves. The values
that move most often wait in the high registers, at a cycle a move, and the others on the stack, at two.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import count

from arm_code import Body, Statement, Value
from m0_code import CARRY_LESS_ONE, RELEASE, RESERVE, Code

TIMINGS = {"m0": 0, "m0+": 1}
"""The M0+ returns a cycle sooner."""
LOW = tuple(f"r{number}" for number in range(8))
HIGH = tuple(f"r{number}" for number in range(8, 13))
ACCUMULATOR = ("r3", "r4", "r5")
COMMUTATIVE = ("adcs", "muls", "eors", "orrs")


@dataclass
class _Move:
    """Takes a value out of a low register, or brings it back."""

    value: Value
    register: str
    is_out: bool


class _Allocation:
    """Gives low registers to the values of some code."""

    def __init__(self, code: Code) -> None:
        self.lines: list[str | _Move] = []
        self.written: set[str] = set()
        self._constants = code.constants
        used = {value for statement in code.statements for value in statement.operands}
        statements = [
            each for each in code.statements if each.text != CARRY_LESS_ONE or each.results[0] in used
        ]
        self._uses: dict[Value, list[tuple[int, bool]]] = defaultdict(list)
        """For each value, the places that still read it, and whether they overwrite it."""
        for place, statement in enumerate(statements):
            for index, value in enumerate(statement.operands):
                self._uses[value].append((place, index < statement.in_place))
        self._held = {value: name for value, name in zip(code.arguments, LOW, strict=False) if value in used}
        self._free = [register for register in LOW if register not in self._held.values()]
        self._outside = set(code.constants)
        for self._place, statement in enumerate(statements):
            if statement.text == RESERVE:
                self._free = [register for register in self._free if register not in ACCUMULATOR]
                self.written.update(ACCUMULATOR)
            elif statement.text == RELEASE:
                self._free += ACCUMULATOR
            else:
                self._translate(statement)

    def _patience(self, value: Value) -> int:
        """How long a value can wait. An instruction that works on a copy does not need it in a register."""
        uses = self._uses[value]
        needed = next((place for place, is_overwritten in uses if not is_overwritten), uses[-1][0])
        return (needed - self._place) * (2 if value in self._outside else 1)

    def _take(self, kept: tuple[Value, ...]) -> str:
        if self._free:
            # Rising registers let one STM store several words.
            register = min(self._free)
            self._free.remove(register)
        else:
            value = max((each for each in self._held if each not in kept), key=self._patience)
            register = self._held.pop(value)
            if value not in self._outside:
                self._outside.add(value)
                self.lines.append(_Move(value, register, is_out=True))
        self.written.add(register)
        return register

    def _copy(self, value: Value, kept: tuple[Value, ...]) -> str:
        source = self._held.get(value)
        register = self._take(tuple(each for each in kept if each is not value))
        if source == register:
            return register
        if source:
            self.lines.append(f"mov {register}, {source}")
        elif value in self._constants:
            self.lines.append(f"movs {register}, #{self._constants[value]}")
        else:
            self.lines.append(_Move(value, register, is_out=False))
        return register

    def _is_needed_later(self, value: Value) -> bool:
        return self._uses[value][-1][0] > self._place

    def _translate(self, statement: Statement) -> None:
        operands, in_place = statement.operands, statement.in_place
        if in_place and statement.text.startswith(COMMUTATIVE):
            operands = tuple(sorted(operands, key=self._is_needed_later))
        for value in operands[in_place:]:
            if value not in self._held:
                self._held[value] = self._copy(value, operands)
        read = [self._held[value] for value in operands[in_place:]]
        written = [
            self._held[value]
            if value in self._held and not self._is_needed_later(value)
            else self._copy(value, operands)
            for value in operands[:in_place]
        ]
        for value in operands:
            self._uses[value].pop(0)
            if not self._uses[value] and value in self._held:
                register = self._held.pop(value)
                self._free += [] if register in written else [register]
        # LDM fills rising registers.
        written += sorted(self._take(()) for _ in statement.results[in_place:])
        self.written.update(written)
        for value, register in zip(statement.results, written, strict=True):
            if self._uses[value]:
                self._held[value] = register
            else:
                self._free.append(register)
        self.lines.append(statement.text.format(*written, *read))


def _homes(lines: list[str | _Move], registers: tuple[str, ...]) -> dict[Value, str | int]:
    """Where each value waits: in one of `registers`, or in a numbered word of the frame."""
    moves: dict[Value, list[int]] = defaultdict(list)
    for place, line in enumerate(lines):
        if isinstance(line, _Move):
            moves[line.value].append(place)
    homes: dict[Value, str | int] = {}
    taken: dict[str | int, int] = defaultdict(int)
    """For each home, a bit for each line during which it is full."""
    for value in sorted(moves, key=lambda each: (moves[each][-1] - moves[each][0]) / len(moves[each])):
        span = (2 << moves[value][-1]) - (1 << moves[value][0])
        home = next((each for each in registers if not taken[each] & span), None)
        homes[value] = home or next(slot for slot in count() if not taken[slot] & span)
        taken[homes[value]] |= span
    return homes


def _text(line: str | _Move, homes: dict[Value, str | int]) -> str:
    if isinstance(line, str):
        return line
    home = homes[line.value]
    if isinstance(home, int):
        return f"{'str' if line.is_out else 'ldr'} {line.register}, [sp, #{4 * home}]"
    return f"mov {home}, {line.register}" if line.is_out else f"mov {line.register}, {home}"


def _join_stores(lines: list[str]) -> list[str]:
    joined = [lines[0]]
    for line in lines[1:]:
        both = re.fullmatch(r"(stm r.!, \{).*(r.)\}\1(r.)\}", joined[-1] + line)
        if both and both[2] < both[3]:
            joined[-1] = f"{joined[-1][:-1]}, {both[3]}}}"
        else:
            joined.append(line)
    return joined


def _cycles(line: str) -> int:
    if line.startswith(("ldm", "stm")):
        return 1 + line.count(",")
    return {"ldr": 2, "str": 2, "pus": 2, "pop": 4, "bx ": 3}.get(line[:3], 1)


def _body(allocation: _Allocation, registers: tuple[str, ...]) -> Body:
    homes = _homes(allocation.lines, registers)
    lines = _join_stores([_text(line, homes) for line in allocation.lines])
    if size := 4 * len({home for home in homes.values() if isinstance(home, int)}):
        lines = [f"sub sp, #{size}", *lines, f"add sp, #{size}"]
    lines = ["push {lr}", *lines, "pop {pc}"] if "lr" in registers else [*lines, "bx lr"]
    written = {*allocation.written, *homes.values()}
    clobbers = ", ".join(register for register in (*LOW, *registers) if register in written)
    return Body(lines, clobbers, sum(map(_cycles, lines)))


def assemble(*ways: Code) -> Body:
    """The fastest of several ways to write a routine. It uses lr only where that pays for saving it."""
    bodies = (_body(each, high) for each in map(_Allocation, ways) for high in (HIGH, (*HIGH, "lr")))
    return min(bodies, key=lambda body: body.cycles)
