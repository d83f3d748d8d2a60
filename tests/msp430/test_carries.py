"""Operands aimed at each carry of the column sums and of the reduction, and proof that they reach them.

The proof is by mutation: each instruction that takes a carry is changed in turn to ignore it, and some
operand must then give a wrong result.
"""

import random

import pytest

from ladderlab.operations.x25519 import P
from support.field_operands import rare_pairs
from support.msp430_routines import Routine
from support.runs import built

TOP = 2**256
EXPECTED = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul_a24_add": lambda a, b: 121666 * a + b,
    "mul": lambda a, b: a * b,
    "sqr": lambda a, _: a * a,
}


def from_limbs(rng, bits, choices):
    palette = rng.sample(choices, rng.randint(2, 4))
    return sum(rng.choice(palette) << shift for shift in range(0, 256, bits))


def aimed_pairs(count):
    """Limbs whose products fill a column to just below a carry, which the column before then supplies; and
    top words that leave the fold at bit 255 the least room, above bodies that carry all the way."""
    rng, pairs = random.Random(0), []
    for _ in range(count):
        bits = rng.choice((16, 32))
        full, half = 2**bits - 1, 2 ** (bits - 1)
        choices = [0, 0, 0, 1, 2, 3, full, full, full, full - 1, full - 2, half, half - 1, half + 1]
        pairs.append((from_limbs(rng, bits, choices), from_limbs(rng, bits, choices)))
    for base in (2**16, 2**32):  # Column 0 is (base - 1)^2 + 38 H[0], and overflows only by the folded 19.
        pairs += [((2 * base // 38 + more) * TOP // base + base - 1, base - 1) for more in range(3)]
    ends = [top << 240 | body for top in (0, 1, 0x7FFF, 0x8000, 0xFFFF) for body in (0, 1, 2**240 - 1)]
    return pairs + [(a, b) for a in ends for b in ends]


# The carries that cannot happen. With limbs of w words, a product has 2w in its first column, which adds to
# zero; 1 out of its last; and 2w above the two short products 38 H. A square has w more, above 19 H[0].
# 121666 a + b has 2, in its first word.
@pytest.mark.parametrize(
    ("field", "operation", "impossible"),
    [
        ("mpy32", "add", 0),
        ("mpy32", "sub", 0),
        ("mpy32", "mul_a24_add", 2),
        ("mpy32", "mul", 9),
        ("mpy32", "sqr", 11),
        ("mpy16", "mul", 5),
        ("mpy16", "sqr", 6),
    ],
)
def test_every_possible_carry_is_reached_and_right(field, operation, impossible):
    pairs = aimed_pairs(6000) + rare_pairs(operation, 2000)
    routine = Routine(built("msp430", "base", field=field), f"fe_{operation}", pairs, 32)
    assert [result % P for result in routine.numbers()] == [EXPECTED[operation](a, b) % P for a, b in pairs]
    assert len(list(routine.unreached_carries())) == impossible
