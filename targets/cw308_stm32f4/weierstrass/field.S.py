"""Prints the arithmetic of field.h for the Cortex-M4. Where there are several ways, the fastest is kept."""

from collections.abc import Callable, Iterator
from functools import partial

from arm_code import (
    INCLUDE,
    MASK_SHIFTS,
    ONE_OPERAND,
    SWAP_OPERANDS,
    TWO_OPERANDS,
    WORD,
    WORDS,
    Body,
    Value,
    routine,
)
from prime import BITS, PRIME, digits
from products import clear_low_half, product, square
from straight_line import RETURN_CYCLES, Code, assemble

STRIP_WIDTHS = (3, 4, 5)
"""A row of a product needs two registers for each word of its strip, and three more."""
SWAP_WORDS = 4
"""Of each point, in registers at a time."""


def chain(code: Code, first: str, later: str, a: Iterator[Value], b: Iterator[Value]) -> list[Value]:
    """Adds or subtracts two numbers, and leaves the last carry in its flag."""
    pairs = enumerate(zip(a, b, strict=True))
    return [code.compute(f"{later if i else first} {{0}}, {{1}}, {{2}}", *pair) for i, pair in pairs]


def carry_less_one(code: Code, any_value: Value) -> Value:
    return code.compute("sbc {0}, {1}, {1}", any_value)


def add_masked_prime(code: Code, number: list[Value], mask: Value) -> list[Value]:
    """Adds p if `mask` is all ones."""
    shifted = {0: "#0", WORD: "{2}"}
    shifted |= {digit: f"{{2}}, {name} #{shift}" for digit, (name, shift) in MASK_SHIFTS.items()}
    return [
        code.compute(f"{'adcs' if i else 'adds'} {{0}}, {{1}}, {shifted[digit]}", word, mask)
        for i, (word, digit) in enumerate(zip(number, digits(PRIME, 32), strict=True))
    ]


def subtract(code: Code, a: Iterator[Value], b: Iterator[Value]) -> list[Value]:
    """a - b modulo p, for a difference from -p to p - 1."""
    difference = chain(code, "subs", "sbcs", a, b)
    return add_masked_prime(code, difference, carry_less_one(code, difference[-1]))


def reduce_once(code: Code, number: list[Value], top_less_one: Value) -> list[Value]:
    """Brings a number below 2 p below p. Its top bit comes apart from its words."""
    (first, lowest), *others = zip(number, digits(PRIME, 32), strict=True)
    if lowest in (1, WORD):
        difference = [code.compute(f"subs {{0}}, {{1}}, #{lowest:#x}", first)]
    else:
        difference = [code.compute("subs {0}, {1}, {2}", first, code.constant(lowest))]
    for word, digit in others:
        # To subtract a digit is to add its complement, and one of the two is small enough for an immediate.
        name, immediate = ("sbcs", digit) if digit < digit ^ WORD else ("adcs", digit ^ WORD)
        difference.append(code.compute(f"{name} {{0}}, {{1}}, #{immediate}", word))
    return add_masked_prime(code, difference, code.compute("adc {0}, {1}, #0", top_less_one))


def reduce_by_adding(code: Code, number: list[Value]) -> list[Value]:
    """(number + q p) / R, which is below 2 p."""
    _, columns = clear_low_half(code, number, PRIME)
    high = [columns.total(column) for column in range(WORDS, 2 * WORDS)]
    top = carry_less_one(code, high[-1]) if columns.has_carry else code.constant(WORD)
    for carry in columns.words[2 * WORDS]:
        top = code.compute("add {0}, {1}, {2}", top, carry)
    return reduce_once(code, high, top)


def reduce_by_subtracting(code: Code, number: list[Value]) -> list[Value]:
    """(number - q p) / R, as (number + q (R - p)) / R - q. The first term is below R, so no carry is left."""
    quotient, columns = clear_low_half(code, number, (1 << BITS) - PRIME)
    high = [columns.total(column) for column in range(WORDS, 2 * WORDS)]
    return subtract(code, iter(high), iter(quotient))


def loaded(code: Code, pointer: Value) -> Iterator[Value]:
    """The words of an element, each loaded when it is asked for."""
    return (code.load(pointer, i) for i in range(WORDS))


def fe_add(code: Code, a: Value, b: Value) -> list[Value]:
    total = chain(code, "adds", "adcs", loaded(code, a), loaded(code, b))
    return reduce_once(code, total, carry_less_one(code, total[-1]))


def fe_sub(code: Code, a: Value, b: Value) -> list[Value]:
    return subtract(code, loaded(code, a), loaded(code, b))


Reduction = Callable[[Code, list[Value]], list[Value]]


def fe_mul(width: int, reduce: Reduction, code: Code, a: Value, b: Value) -> list[Value]:
    return reduce(code, product(code, a, b, width))


def fe_sqr(reduce: Reduction, code: Code, a: Value, _: Value) -> list[Value]:
    return reduce(code, square(code, a))


def fastest(*ways: Callable[[Code, Value, Value], list[Value]]) -> Body:
    bodies = []
    for way in ways:
        code = Code()
        result, a, b = code.arguments
        code.store(result, way(code, a, b))
        bodies.append(assemble(code))
    return min(bodies, key=lambda body: body.cycles)


def point_cswap() -> Body:
    """The masked exclusive-or of ../swap.S. Whatever it left in a register would leak when overwritten."""
    lines, rounds = ["sbfx r2, r2, #0, #1"], -(-WORDS // SWAP_WORDS)
    for turn in range(rounds):
        p = [f"r{4 + i}" for i in range(len(range(turn, WORDS, rounds)))]
        q = [f"r{8 + i}" for i in range(len(p))]
        lines += [f"ldm r0, {{{', '.join(p)}}}", f"ldm r1, {{{', '.join(q)}}}"]
        for one, other in zip(p, q, strict=True):
            lines += [f"eor r3, {one}, {other}", "ands r3, r2", f"eors {one}, r3", f"eor {other}, r3"]
        lines += [f"stm r0!, {{{', '.join(p)}}}", f"stm r1!, {{{', '.join(q)}}}"]
    lines += [f"movs r{number}, #0" for number in range(2, 12)]
    # Each word is moved four times, in a cycle each.
    return Body([*lines, "bx lr"], "r0-r11", len(lines) + 4 * WORDS + RETURN_CYCLES)


TIMINGS = {"m4": 0}
REDUCTIONS = (reduce_by_adding, reduce_by_subtracting)
PRODUCTS = [partial(fe_mul, width, reduce) for width in STRIP_WIDTHS for reduce in REDUCTIONS]

print(INCLUDE)
print(routine("fe_add", TWO_OPERANDS, fastest(fe_add), TIMINGS))
print(routine("fe_sub", TWO_OPERANDS, fastest(fe_sub), TIMINGS))
print(routine("fe_mul", TWO_OPERANDS, fastest(*PRODUCTS), TIMINGS))
print(routine("fe_sqr", ONE_OPERAND, fastest(*(partial(fe_sqr, reduce) for reduce in REDUCTIONS)), TIMINGS))
print(routine("point_cswap", SWAP_OPERANDS, point_cswap(), TIMINGS))
