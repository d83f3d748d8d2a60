"""The Cortex-M0's instructions, on values. A number is a list of words, the lowest first.

Most instructions set the flags. Those that keep the carry, and so may stand inside a chain of additions, are
loads, stores, moves, small constants, MULS, UXTH and the logical ones. Shifts do not keep it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from arm_code import WORD, Statements, Value

CARRY_LESS_ONE = "sbcs {0}, {0}"
STORE = "stm {0}!, {{{1}}}"
RESERVE, RELEASE = "reserve", "release"
"""Between these two statements, no value gets a register of the extension's accumulator."""


@dataclass
class Code(Statements):
    constants: dict[Value, int] = field(default_factory=dict)
    """These have no statement: one instruction makes each again wherever it is needed."""

    def constant(self, number: int) -> Value:
        """A number above 255 takes instructions that change the carry."""
        if number > 0xFF:
            shift = number.bit_length() - 8
            value, rest = self.shift("lsl", self.constant(number >> shift), shift), number % (1 << shift)
            return self.compute("adds {0}, {1}, {2}", value, self.constant(rest)) if rest else value
        value = next((value for value, known in self.constants.items() if known == number), Value())
        self.constants[value] = number
        return value

    def update(self, name: str, first: Value, second: Value) -> Value:
        """An instruction that overwrites its first operand. That is copied if it is needed again."""
        return self.emit(f"{name} {{0}}, {{1}}", first, second, in_place=1)[0]

    def shift(self, name: str, word: Value, bits: int) -> Value:
        return self.compute(f"{name}s {{0}}, {{1}}, #{bits}", word)

    def carry(self) -> Value:
        return self.emit("adcs {0}, {0}", self.constant(0), in_place=1)[0]

    def carry_less_one(self) -> Value:
        """All ones after a borrow, and otherwise 0. It keeps the carry, and is left out if unused."""
        return self.compute(CARRY_LESS_ONE)

    def reader(self, pointer: Value, count: int, group: int) -> Iterator[Value]:
        """The words at an address. A group of them is loaded when its first is asked for."""
        for first in range(0, count, group):
            size = min(group, count - first)
            names = ", ".join(f"{{{i + 1}}}" for i in range(size))
            pointer, *words = self.emit(f"ldm {{0}}!, {{{{{names}}}}}", pointer, results=1 + size, in_place=1)
            yield from words

    def writer(self, pointer: Value, group: int) -> "Writer":
        return Writer(self, pointer, group)


@dataclass
class Writer:
    """Stores words one after another. It holds a group back, so that one instruction may store several."""

    code: Code
    pointer: Value
    group: int
    _waiting: list[Value] = field(default_factory=list)

    def put(self, word: Value) -> None:
        self._waiting.append(word)
        if len(self._waiting) == self.group:
            self.flush()

    def flush(self) -> None:
        while self._waiting:
            (self.pointer,) = self.code.emit(STORE, self.pointer, self._waiting.pop(0), in_place=1)


class Chain:
    """An addition (`sign` 1) or a subtraction (-1) of long numbers, which other work may interrupt."""

    def __init__(self, code: Code, sign: int, *, takes_carry: bool = False) -> None:
        self._code, self._sign, self._takes_carry = code, sign, takes_carry
        self._saved: Value | None = None

    def step(self, a: Value, b: Value | int) -> Value:
        """The next word. Unless it is the first, a constant or its complement must be below 256."""
        code, sign = self._code, self._sign
        if not self._takes_carry:
            self._takes_carry = True
            b = code.constant(b) if isinstance(b, int) else b
            return code.compute(f"{'adds' if sign > 0 else 'subs'} {{0}}, {{1}}, {{2}}", a, b)
        if isinstance(b, int):
            if b > b ^ WORD:
                # To add a word with the carry is to subtract its complement with the borrow.
                sign, b = -sign, b ^ WORD
            if b > 0xFF:
                raise ValueError(f"The digit {b:#x} cannot be made inside a chain.")
            b = code.constant(b)
        return code.update("adcs" if sign > 0 else "sbcs", a, b)

    def run(self, a: Iterable[Value], b: Iterable[Value | int]) -> list[Value]:
        """The next words, as many as `a` has. The carry stays in its flag, and is saved for a later run."""
        code = self._code
        if self._saved and self._saved not in code.statements[-1].results:
            code.compute("rsbs {0}, {1}, #0", self._saved)
        words = [self.step(*pair) for pair in zip(a, b, strict=False)]
        self._saved = code.carry_less_one()
        return words


def blocks(count: int, size: int) -> list[slice]:
    """Several chains go over one block of words before the next, so that the block can stay in registers."""
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]
