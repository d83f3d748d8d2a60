"""The Cortex-M0's inversion, and its routines on states that whole inversions hardly ever reach."""

import random
import struct

import numpy as np
import pytest

import ladderlab
from ladderlab.firmware.build import build_firmware
from ladderlab.rigs.sim.simulator import Simulator
from support.divsteps import divsteps, slowest_inputs, steps_needed
from support.field import Field
from support.field_operands import TOP, P, pattern, random_pairs

STEPS = 15
SCALE = 2**STEPS
PORNIN = 54_793
TRANSITION = struct.Struct("<5i12x")
"""u, v, q, r and zeta, padded to the size of an element."""


@pytest.fixture(scope="module")
def m0():
    return Field("stm32f0", "fast")


def run(m0, routine, cases):
    """Calls a routine on each (first, second, transition), and returns the same afterwards."""
    rows = [(x % TOP, y % TOP, int.from_bytes(TRANSITION.pack(*t), "little")) for x, y, t in cases]
    after = m0.call_symbol(routine, [0, 2], rows)
    return [(x, y, TRANSITION.unpack(t.to_bytes(32, "little"))) for x, y, t in after]


def signed(value):
    return (value + TOP // 2) % TOP - TOP // 2


def matrix_row(rng):
    """Mostly as large as a row can be."""
    total = rng.choice((SCALE, SCALE, rng.randint(0, SCALE)))
    left = rng.choice((0, total, total // 2, min(1, total), rng.randint(0, total)))
    return rng.choice((-1, 1)) * left, rng.choice((-1, 1)) * (total - left)


def transform_cases(count):
    """Patterns, and in every second case a first number that makes the first result a pattern."""
    rng = random.Random(0)
    for index in range(count):
        x, y, (u, v) = pattern(rng), pattern(rng), matrix_row(rng)
        if index % 2 and u % 2:
            x = (pattern(rng) - v * y) * pow(u, -1, TOP) % TOP
        yield x, y, (u, v, *matrix_row(rng), 0)


@pytest.mark.parametrize(("timing", "reached"), [("m0", 52_751), ("m0+", 51_902)])
def test_cycles(timing, reached):
    simulator = Simulator(build_firmware("stm32f0", "base"), timing)
    _, cycles = simulator.call("fe_invert", [simulator.scratch] * 2)
    assert cycles[0] == reached <= PORNIN


def test_a_multiple_of_p_gives_the_number_0(m0):
    assert m0.call("invert", [0, 0], [(0,), (P,), (2 * P,)]) == [(0,)] * 3


def test_every_power_of_two_and_its_neighbours(m0):
    values = [a % TOP for bit in range(256) for a in (2**bit - 1, 2**bit, 2**bit + 1, P - 2**bit, P + 2**bit)]
    inverses = m0.call("invert", [0, 0], [(a,) for a in values])
    assert [r % P for (r,) in inverses] == [pow(a, -1, P) if a % P else 0 for a in values]


def test_the_slowest_inputs_need_more_batches_than_random_ones():
    usual = max(steps_needed(a) for a, _ in random_pairs(100))
    assert min(map(steps_needed, slowest_inputs(8))) > usual + STEPS


def test_a_batch_gives_the_matrix_and_the_delta_of_its_steps(m0):
    rng = random.Random(0)
    lows = [sign * 2**bit for bit in range(STEPS + 1) for sign in (1, -1)]
    cases = [
        (pattern(rng) | 1, g, (0, 0, 0, 0, zeta))
        for zeta in (*range(-STEPS - 2, STEPS + 2), -601, 600)
        for g in (0, *lows, *(rng.getrandbits(256) for _ in range(30)))
    ]
    for (f, g, before), (*_, (u, v, q, r, zeta)) in zip(cases, run(m0, "gcd_divsteps", cases), strict=True):
        twice_delta, next_f, next_g = divsteps(STEPS, -2 * before[-1] - 1, f, g)
        assert (-2 * zeta - 1, u * f + v * g, q * f + r * g) == (twice_delta, SCALE * next_f, SCALE * next_g)
        assert max(abs(u) + abs(v), abs(q) + abs(r)) <= SCALE


def test_the_exact_transform(m0):
    cases = list(transform_cases(3000))
    for (x, y, (u, v, q, r, _)), after in zip(cases, run(m0, "gcd_transform_exact", cases), strict=True):
        f, g = signed(x), signed(y)
        assert after[:2] == ((u * f + v * g) // SCALE % TOP, (q * f + r * g) // SCALE % TOP)


def test_the_transform_modulo_p(m0):
    cases = list(transform_cases(3000))
    for (d, e, (u, v, q, r, _)), after in zip(cases, run(m0, "gcd_transform_mod_p", cases), strict=True):
        assert (after[0] % P, after[1] % P) == ((u * d + v * e) % P, (q * d + r * e) % P)


@pytest.mark.parametrize("name", ["invert.c", "../cw308_stm32f0/invert.c"])
def test_a_boards_own_field_may_list_invert_c_alone(tmp_path, name):
    sources = ["add.S", "mul.S", "sqr.S", "swap.S", name]
    (tmp_path / "target.toml").write_text(f'name = "kit"\nextends = "stm32f0"\nfields.mine = {sources}')
    simulator = Simulator(ladderlab.build(target=tmp_path, field="mine"))
    start = simulator.scratch
    seven = np.frombuffer((7).to_bytes(32, "little"), np.uint8).reshape(1, 32)
    after, _ = simulator.call("fe_invert", [start, start], {start: seven}, (start, 32))
    assert int.from_bytes(after[0], "little") * 7 % P == 1
