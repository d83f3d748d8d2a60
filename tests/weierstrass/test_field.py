"""Every field arithmetic of the Weierstrass curves against Python's integers."""

import random

import pytest

from ladderlab.operations.weierstrass import OPERATIONS
from support.field import Field, arithmetics
from support.montgomery_operands import corners, element, pairs, roots


def cases():
    """The quick suite tries each arithmetic on one curve, and the full one on all."""
    for place, (target, field) in enumerate(arithmetics(OPERATIONS[0])):
        for operation in OPERATIONS:
            is_quick = operation is OPERATIONS[place % len(OPERATIONS)] and field != "portable"
            marks = [] if is_quick else [pytest.mark.slow]
            yield pytest.param(target, field, operation, marks=marks, id=f"{target}-{field}-{operation.name}")


@pytest.mark.parametrize(("target", "name", "operation"), list(cases()))
def test_routines_agree_with_integers(target, name, operation, request):
    curve, field = operation.curve, Field(target, name, operation=operation)
    p, shrink = curve.p, pow(curve.radix, -1, curve.p)
    count = 20_000 if request.config.getoption("--full") and name != "portable" else 1_000
    expected = {
        "add": lambda a, b: (a + b) % p,
        "sub": lambda a, b: (a - b) % p,
        "mul": lambda a, b: a * b * shrink % p,
    }
    for routine, right in expected.items():
        rows = pairs(curve, routine, count)
        results = field.call(routine, (2, 0, 1), [(a, b, 0) for a, b in rows])
        assert results == [(a, b, right(a, b)) for a, b in rows], routine
        rows = rows[-64:]
        assert field.call(routine, (0, 0, 1), rows) == [(right(a, b), b) for a, b in rows], routine
        assert field.call(routine, (1, 0, 1), rows) == [(a, right(a, b)) for a, b in rows], routine
        assert field.call(routine, (0, 0, 0), rows) == [(right(a, a), b) for a, b in rows], routine

    values = roots(curve, count)
    assert field.call("sqr", (1, 0), [(a, 0) for a in values]) == [(a, a * a * shrink % p) for a in values]
    assert field.call("sqr", (0, 0), [(a,) for a in values[:64]]) == [
        (a * a * shrink % p,) for a in values[:64]
    ]

    chance = random.Random(2)
    values = corners(curve) + [element(curve, chance) for _ in range(count // 200)]
    inverses = [pow(a, p - 2, p) * curve.radix**2 % p for a in values]
    assert field.call("invert", (1, 0), [(a, 0) for a in values]) == list(zip(values, inverses, strict=True))
    assert field.call("invert", (0, 0), [(a,) for a in values]) == [(each,) for each in inverses]

    rows = pairs(curve, "add", 32)[-32:]
    for bits in (0, 1, 0xFE, 0xFF):
        assert field.call("cswap", (0, 1), rows, bits) == [row[::-1] if bits & 1 else row for row in rows]
