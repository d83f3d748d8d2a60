"""Prints the arithmetic of field.h for the Cortex-M0+ with the multiply-accumulate extension.

In its mode, MULS adds the product of two words to r5:r4:r3 and keeps both factors.
"""

from functools import cache

from arm_code import ONE_OPERAND, TWO_OPERANDS, WORDS, Value, routine
from m0_allocator import assemble
from m0_code import RELEASE, RESERVE, Code
from m0_modular import linear_routines, reduce

MODE_ADDRESS = 0x50000000
TIMINGS = {"m0+mac": 1}


def set_mode(code: Code, mode: int) -> None:
    code.emit("str {0}, [{1}]", code.constant(mode), code.constant(MODE_ADDRESS), results=0)


def multiply(is_square: bool, block: int) -> Code:
    """Sums the product a column at a time. Columns run up and down in turn, so that they share a factor."""
    code, total = Code(), []
    a, b = code.arguments[1], code.arguments[1 if is_square else 2]
    word = cache(code.load)

    def raw(*lines: str) -> None:
        for line in lines:
            code.emit(line, results=0)

    def accumulate(x: Value, y: Value) -> None:
        code.emit("muls {0}, {1}", x, y, results=0)

    raw(RESERVE, "movs r3, #0", "movs r4, #0", "movs r5, #0")
    set_mode(code, 1)
    for column in range(2 * WORDS - 1):
        if column:
            raw("movs r3, r4", "movs r4, r5", "movs r5, #0")
        last = column // 2 if is_square else min(column, WORDS - 1)
        for i in range(max(0, column - WORDS + 1), last + 1)[:: 1 if column % 2 else -1]:
            for _ in range(2 if is_square and 2 * i != column else 1):
                accumulate(word(a, i), word(b, column - i))
        total.append(code.compute("movs {0}, r3"))
    total.append(code.compute("movs {0}, r4"))
    raw(RELEASE)
    set_mode(code, 0)
    return reduce(code, total, block)


print(linear_routines(TIMINGS))
print(routine("fe_mul", TWO_OPERANDS, assemble(multiply(False, 4), multiply(False, WORDS)), TIMINGS))
print(routine("fe_sqr", ONE_OPERAND, assemble(multiply(True, 4), multiply(True, WORDS)), TIMINGS))
