"""The signed swap on each core and in C: its results, its cycles, its buses and its skipped instructions."""

import random

import numpy as np
import pytest

from ladderlab.firmware.catalog import load_target
from ladderlab.firmware.leakage import TERMS, Term
from ladderlab.rigs.sim.probe import Probe
from support.field import arithmetics
from support.field_headers import headers_in
from support.signed_swap import ROUTINE, WORD_BITS, Operands, P, Swap

CYCLES = {"stm32f4": 534, "stm32f0": 1613, "xmega": 5885, "msp430": 3633}
EDGES = (0, 1, 19, 37, P - 1, P, P + 1, 2**255 - 1, 2**255, 2 * P, 2**256 - 1, 2**224 - 1, 2**256 - 2**224)
CHANCE = 5.5
"""Chance passes this |t| once in 25 million samples."""

each_core = pytest.mark.parametrize("target", WORD_BITS)
quick_on_the_m4 = pytest.mark.parametrize(
    "target", [pytest.param(name, marks=[] if name == "stm32f4" else pytest.mark.slow) for name in WORD_BITS]
)


def awkward(rng):
    """An edge value, or one whose digits give long carries and extreme masks."""
    digits = [rng.choice([0, 0, 0xFFFF, 0xFFFF, 1, 0x7FFF, 0x8000, rng.getrandbits(16)]) for _ in range(16)]
    return rng.choice([rng.choice(EDGES), sum(digit << 16 * i for i, digit in enumerate(digits))])


def cases(swap, count):
    """Random operands, awkward ones, and ones solved for so that the scaled sum and difference are awkward.

    With 3,072 of them, each kind has every rho.
    """
    rng, rows = random.Random(count), []
    for index in range(count):
        row, rho = swap.random(rng), 0x801 | index * 2 & 0x7FE
        if index % 3 == 1:
            row = Operands(*(awkward(rng) for _ in range(4)), row.first, row.second)
        if index % 3 == 2:
            total, difference = (awkward(rng) * pow(2 * rho, -1, P) for _ in range(2))
            row = row._replace(pz=(total + difference) % P, qz=(total - difference) % P)
        rows.append(row._replace(px=row.px & ~(0x7FE << 128) | (rho & 0x7FE) << 128))
    return rows


def assert_right(swap, count, function=ROUTINE):
    rows = cases(swap, count)
    assert [row.reduced() for row in swap.call(rows, function)] == [swap.expected(row) for row in rows]


@each_core
def test_results_and_cycles(target):
    swap = Swap(target)
    assert_right(swap, 3072)
    assert swap.cycles == CYCLES[target]


@each_core
def test_the_portable_form(target):
    assert_right(Swap(target), 192, "probe_portable")


@pytest.mark.slow
@pytest.mark.parametrize(("target", "field"), [each for each in arithmetics() if each[0] in WORD_BITS])
def test_every_field_arithmetic(target, field):
    assert_right(Swap(target, field), 192)


@each_core
def test_stated_cycles_are_the_counted_ones(target):
    board = load_target(target)
    sources = [board.find(name) for name in board.build["sources"] if name.startswith("signed_")]
    ((name, header),) = headers_in(sources).items()
    counted = {}
    for timing in set(board.chip["timings"]) - set(board.core.foreign_timings):
        simulator = Swap(target, timing=timing).simulator
        arguments = [simulator.scratch + 64 * index for index in range(header.parameters)]
        counted[timing] = simulator.call(name, arguments)[1][0]
    assert header.cycles == counted


def largest_t(swap, runs=2048):
    """The largest |t| for the swap bit in the bits that flip on any one bus, without noise.

    In half of the runs the two words are equal or opposite, so that a meeting of whole words shows at once.
    """
    rng, ones = random.Random(1), 2**swap.bits - 1
    rows = [swap.random(rng) for _ in range(runs)]
    rows[runs // 2 :] = [
        row._replace(second=row.first ^ ones * rng.getrandbits(1)) for row in rows[runs // 2 :]
    ]
    swaps = np.array([(row.first ^ row.second) >> swap.bits - 1 for row in rows], bool)
    largest = 0
    for term in [term for term in TERMS if term.endswith("_flips")]:
        counts = swap.record(rows, Probe([Term(term, 0, 1.0)])).astype(np.float32)
        gap = counts[swaps].mean(0) - counts[~swaps].mean(0)
        largest = max(largest, np.max(abs(gap) / np.maximum(counts.std(0), 0.01)) * runs**0.5 / 2)
    return largest


@quick_on_the_m4
def test_the_shares_meet_on_no_bus(target):
    assert largest_t(Swap(target)) < CHANCE


@quick_on_the_m4
def test_no_skip_passes_validation_or_tells_the_swap(target):
    assert Swap(target).suspects(random.Random(1), rounds=25) == [[], []]


@pytest.mark.slow
def test_those_two_tests_find_a_swap_that_joins_its_shares(tmp_path):
    planted = tmp_path / "joined.c"
    planted.write_text("""#include "signed_swap.h"
        void point_swap_signed(point *p, point *q, share_word *first, share_word *second)
        {
            *first = *first << 1 | *first >> 31;
            *second = *second << 1 | *second >> 31;
            point_cswap(p, q, *first ^ *second);
        }""")
    swap = Swap("stm32f0", planted=planted)
    wrong, telling = swap.suspects(random.Random(1), rounds=25)
    assert wrong
    assert telling
    assert largest_t(swap) > CHANCE
