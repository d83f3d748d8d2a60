"""The macros of `--field fused`, each alone: a step's own operands could not be aimed at their carries."""

import itertools
import re
from pathlib import Path

import pytest

from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import load_target
from support.field import Field
from support.field_operands import EDGES, TOP, P, rare_pairs
from support.unicorn_arm import Machine

FILES = ("products", "sums")
STALE = TOP // 7
PRODUCT_BOUND = 2**255 + 2**230

# For each probe: the operations whose rare carries it has, and what it makes of a and b. That is a value and
# its stated bound for X, and then for OUT. None stands for an element that must stay as it is.
PROBES = {
    "multiply": (["mul"], lambda a, b: ((a * b, PRODUCT_BOUND), None)),
    "multiply_by": (["mul"], lambda a, b: ((a * b, PRODUCT_BOUND), None)),
    "square": (["sqr"], lambda a, _: ((a * a, PRODUCT_BOUND), None)),
    "subtract": (["sub"], lambda a, b: ((a - b, TOP), None)),
    "store_sum": (["add"], lambda a, b: (None, (a + b, 2**255 + 2**242))),
    "store_sum_a24": (["mul_a24_add"], lambda a, b: (None, (121666 * a + b, 2**255 + 2**242))),
    "sum_and_difference": (["add", "sub"], lambda a, b: ((a - b, TOP), (a + b, 2**255 + 2**226))),
}


@pytest.fixture(scope="module")
def firmware():
    source, probes = Path(__file__).with_name("fused_probes.S"), [*PROBES, "nothing"]
    return build_firmware(
        "stm32f4", "base", field="fused", extra_sources=[source], keep=[f"probe_{name}" for name in probes]
    )


def rare_rows(name, count, seed=0):
    """Rows of X, P, Q and OUT."""
    pairs = itertools.chain.from_iterable(rare_pairs(operation, count, seed) for operation in PROBES[name][0])
    return [(a, a, b, STALE) for a, b in pairs]


def check(name, rows, results):
    for before, after in zip(rows, results, strict=True):
        _, a, b, _ = before
        assert after[1:3] == (a, b)
        for slot, expected in zip((0, 3), PROBES[name][1](a, b), strict=True):
            if expected is None:
                assert after[slot] == before[slot]
            else:
                value, bound = expected
                assert (after[slot] % P, after[slot] < bound) == (value % P, True), f"{a:#x}, {b:#x}"


@pytest.mark.parametrize("name", PROBES)
def test_edge_values_and_rare_carries(firmware, name):
    rows = [(a, a, b, STALE) for a, b in itertools.product(EDGES, repeat=2)]
    rows += rare_rows(name, 6000 if PROBES[name][0] in (["mul"], ["sqr"]) else 1500)
    check(name, rows, Field(firmware=firmware).call(name, [0], rows))


@pytest.mark.slow
@pytest.mark.parametrize("name", PROBES)
def test_many_more_rare_carries(firmware, name):
    rows = rare_rows(name, 15_000, seed=1)
    check(name, rows, Field(firmware=firmware).call(name, [0], rows))


def test_unicorn_gives_the_same_bits(firmware, missing):
    machine, field = Machine(missing, firmware), Field(firmware=firmware)
    for name in PROBES:
        rows = rare_rows(name, 96)
        results = [machine.call(f"probe_{name}", [machine.ram], row)[2] for row in rows]
        assert results == field.call(name, [0], rows), name


def test_stated_cycles_are_the_counted_ones(firmware):
    text = "".join(load_target("stm32f4").find(f"fused/{name}.inc").read_text("utf-8") for name in FILES)
    stated = {name: int(count) for count, name in re.findall(r"(?s)Cycles: (\d+).*?\.macro (\w+)", text)}
    stated["store_sum_a24"] = stated["store_sum"] + 1
    field, counted = Field(firmware=firmware), {}
    for name in ("nothing", *PROBES):
        field.call(name, [0], [(1, 2, 3, 4)])
        counted[name] = field.cycles
    assert {name: counted[name] - counted["nothing"] for name in PROBES} == {
        name: stated[name] for name in PROBES
    }
