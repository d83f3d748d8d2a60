"""Every field routine of every target against Python's integers. `Field.call` also checks constant time."""

import itertools

import pytest

from support.divsteps import slowest_inputs
from support.field_operands import EDGES, P, random_pairs, rare_pairs, single_values

FORMULAS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "mul_a24_add": lambda a, b: 121666 * a + b,
    "sqr": lambda a, _: a * a,
    "invert": lambda a, _: pow(a, -1, P) if a % P else 0,
}
BINARY = ["add", "sub", "mul", "mul_a24_add"]
STALE = 2**256 // 7


def check(field, operation, pairs, slots=(0, 1, 2)):
    """The result is right, and nothing but the result has changed. `slots` are those of r, a and b."""
    rows = [(STALE, a, b) for a, b in pairs]
    r, a, b = slots
    results = field.call(operation, slots if operation in BINARY else (r, a), rows)
    for before, after in zip(rows, results, strict=True):
        expected = FORMULAS[operation](before[a], before[b]) % P
        assert after[r] % P == expected, f"{operation}({before[a]:#x}, {before[b]:#x})"
        assert after[:r] + after[r + 1 :] == before[:r] + before[r + 1 :]


@pytest.mark.parametrize("operation", BINARY)
def test_every_pair_of_edge_values_and_random_ones(field, operation):
    check(field, operation, [*itertools.product(EDGES, repeat=2), *random_pairs(200)])


def test_squares_of_edge_values_and_patterns(field):
    check(field, "sqr", [(a, 0) for a in single_values(1000)])


@pytest.mark.parametrize("operation", [*BINARY, "sqr"])
def test_rare_carries(field, operation):
    check(field, operation, rare_pairs(operation, 6000 if operation in ("mul", "sqr") else 1500))


@pytest.mark.slow
@pytest.mark.parametrize("operation", [*BINARY, "sqr"])
def test_many_more_rare_carries(field, operation):
    check(field, operation, rare_pairs(operation, 100_000 if operation in ("mul", "sqr") else 15_000, seed=1))


@pytest.mark.parametrize("operation", BINARY)
@pytest.mark.parametrize(
    "slots", [(1, 1, 2), (2, 1, 2), (0, 1, 1), (1, 1, 1)], ids=["r=a", "r=b", "a=b", "r=a=b"]
)
def test_arguments_may_be_one_object(field, operation, slots):
    check(field, operation, rare_pairs(operation, 96), slots)


@pytest.mark.parametrize("operation", ["sqr", "invert"])
def test_the_result_may_replace_the_only_operand(field, operation):
    check(field, operation, random_pairs(32), (1, 1, 1))


def inversion_operands(count):
    """Those that take the GCD longest, and powers of two, patterns and their inverses, for the carries."""
    values = [*slowest_inputs(8), *single_values(count)]
    powers = [value % P for bit in range(1, 255, max(1, 2000 // count)) for value in (2**bit, -(2**bit))]
    return [(a, 0) for a in (*values, *powers, *(pow(a % P or 1, -1, P) for a in values[-count // 2 :]))]


def test_inversion(field):
    check(field, "invert", inversion_operands(64))


@pytest.mark.slow
def test_many_more_inversions(field):
    check(field, "invert", inversion_operands(2000))


def test_reduction_gives_the_one_value_below_p(field):
    values = single_values(1500) + [a for near in (P, 2 * P) for a in range(near - 40, near + 38)]
    assert field.call("reduce", [0], [(a,) for a in values]) == [(a % P,) for a in values]


def test_the_swap_obeys_bit_0_alone_and_takes_one_time(field):
    values = single_values(86)
    rows = list(zip(values, values[1:], values[2:], reversed(values), strict=False))
    times = set()
    for swap in (0, 1, 2, 3, 0x80, 0xFE, 0xFF, 0x100, 0xFFFE, 0xFFFF):
        expected = [row[2:] + row[:2] if swap & 1 else row for row in rows]
        assert field.call("cswap", [0, 2], rows, swap) == expected
        times.add(field.cycles)
    assert len(times) == 1
