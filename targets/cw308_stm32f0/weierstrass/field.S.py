"""Prints the arithmetic of field.h for the Cortex-M0. Where there are several ways, the fastest is kept."""

from arm_code import ONE_OPERAND, TWO_OPERANDS, WORDS, routine
from m0_allocator import TIMINGS, assemble
from m0_code import Code
from m0_modular import linear_routines, reduce
from m0_products import Stored, product, square

BLOCKS = [(inner, outer) for inner in (4, 5, 6, 2 * WORDS) for outer in (4, WORDS)]
"""The words that chains take at a time, in the product and in its reduction."""


def fe_mul(levels: int, inner: int, outer: int) -> Code:
    code = Code()
    a, b = (Stored(pointer, 0, WORDS) for pointer in code.arguments[1:])
    return reduce(code, product(code, a, b, levels, inner), outer)


def fe_sqr(levels: int, inner: int, outer: int) -> Code:
    code = Code()
    return reduce(code, square(code, Stored(code.arguments[1], 0, WORDS), levels, inner), outer)


PRODUCTS = (fe_mul(levels, *sizes) for levels in (0, 1) for sizes in BLOCKS)
SQUARES = (fe_sqr(levels, *sizes) for levels in (0, 1, 2) for sizes in BLOCKS)

print(linear_routines(TIMINGS))
print(routine("fe_mul", TWO_OPERANDS, assemble(*PRODUCTS), TIMINGS))
print(routine("fe_sqr", ONE_OPERAND, assemble(*SQUARES), TIMINGS))
