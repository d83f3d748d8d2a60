"""Code without branches, written on any number of values. Each Cortex-M core turns it into a routine."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from prime import BITS

WORD = (1 << 32) - 1
WORDS = BITS // 32
INCLUDE = '#include "../common/cortex_m/routine.inc"'
ONE_OPERAND = "fe *r, const fe *a"
TWO_OPERANDS = "fe *r, const fe *a, const fe *b"
SWAP_OPERANDS = "point *p, point *q, unsigned swap"

MASK_SHIFTS = {WORD >> shift: ("lsr", shift) for shift in range(1, 32)} | {
    WORD << shift & WORD: ("lsl", shift) for shift in range(1, 32)
}
"""A digit of p that is neither 0 nor all ones is a run of ones at one end. This shift makes its mask."""


class Value:
    """A word that one instruction makes."""


@dataclass
class Statement:
    text: str
    """The instruction, with {0}, {1} and so on for the registers of its results and then of its operands."""
    results: tuple[Value, ...]
    operands: tuple[Value, ...]
    in_place: int
    """So many of the first operands are overwritten by the results, and so are not in the text."""


@dataclass
class Statements:
    """A routine in the making. It must load all its inputs before it stores a result."""

    arguments: tuple[Value, ...] = field(default_factory=lambda: (Value(), Value(), Value()))
    statements: list[Statement] = field(default_factory=list)

    def emit(self, text: str, *operands: Value, results: int = 1, in_place: int = 0) -> tuple[Value, ...]:
        made = tuple(Value() for _ in range(results))
        self.statements.append(Statement(text, made, operands, in_place))
        return made

    def compute(self, text: str, *operands: Value) -> Value:
        return self.emit(text, *operands)[0]

    def load(self, pointer: Value, index: int) -> Value:
        return self.compute(f"ldr {{0}}, [{{1}}, #{4 * index}]", pointer)


@dataclass(frozen=True)
class Body:
    lines: list[str]
    clobbers: str
    cycles: int
    """Under the core's first timing, with the return."""


def routine(name: str, parameters: str, body: Body, savings: Mapping[str, int]) -> str:
    """The routine with its opening comment. `savings` has the cycles that each timing takes less."""
    lines = "\n".join("    {:7} {}".format(*line.split(" ", 1)) for line in body.lines)
    cycles = ", ".join(f"{body.cycles - saved} ({timing})" for timing, saved in savings.items())
    return f"""
/* void {name}({parameters})
 * Clobbers: {body.clobbers}
 * Cycles: {cycles}
 */
routine {name}
{lines}
end_routine {name}"""
