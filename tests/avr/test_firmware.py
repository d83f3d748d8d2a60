"""The XMEGA target: its cycles and size, its rare carries, its inversion and its run-time helpers."""

import itertools
import random
import struct
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

from ladderlab.firmware.build import build_firmware
from ladderlab.operations.x25519 import P
from ladderlab.rigs.sim.simulator import Simulator
from support.field import Field
from support.runs import as_rows, built, random_inputs, rig

B = 2**128


@pytest.fixture(scope="module", params=["fast", "small"])
def field(request):
    return Field("xmega", request.param)


@pytest.mark.parametrize(
    ("name", "timing", "reached", "published"),
    [
        ("fast", "atmega", 11_622_476, 13_900_397),
        ("fast", "xmega", 11_155_881, 13_900_397),
        ("small", "atmega", 11_753_342, 14_146_844),
        ("small", "xmega", 11_279_859, 14_146_844),
    ],
)
def test_cycles_of_base(name, timing, reached, published):
    (cycles,) = set(rig("xmega", "base", field=name, timing=timing).run(random_inputs(4)).cycles.tolist())
    assert cycles == reached <= published


def test_the_whole_small_image_fits_the_size_published_for_x25519_alone():
    assert sum(len(data) for _, data in built("xmega", "base", field="small").program.segments) <= 9_912


def numbers(limbs, count, bits):
    return [
        sum(limb << bits * i for i, limb in enumerate(row)) for row in itertools.product(limbs, repeat=count)
    ]


def check_products(field, pairs):
    results = field.call("mul", [0, 1, 2], [(0, a, b) for a, b in pairs])
    assert [row[0] % P for row in results] == [a * b % P for a, b in pairs]
    results = field.call("sqr", [0, 1], [(0, a) for a, _ in pairs])
    assert [row[0] % P for row in results] == [a * a % P for a, _ in pairs]


def test_every_sign_of_the_differences_at_both_levels(field):
    """Quarters of 0, 1 and all ones make each difference zero, tiny and huge, with either sign."""
    values = numbers([0, 1, 2**64 - 1], 4, 64)
    check_products(field, list(itertools.product(values, values)))


def middle_sum(a, b):
    """T + M1 + H1 and its overflow, as `recombine` sums them: without L0, and one short if it subtracts."""
    (a1, a0), (b1, b0) = divmod(a, B), divmod(b, B)
    low, high, middle = a0 * b0, a1 * b1, abs((a0 - a1) * (b0 - b1))
    t_carry, t = divmod(low // B + high % B, B)
    term = -middle - 1 if (a0 < a1) == (b0 < b1) else middle
    return divmod((t + B * t + term) // B + high // B + B * t_carry, B)[::-1]


def test_every_overflow_of_the_middle_sum(field):
    """It is -1 only if a0 b1 + a1 b0 is at most L0, which random operands never give."""
    rng = random.Random(1)

    def operand():
        halves = [
            rng.choice([0, 0, 1, B - 1, rng.getrandbits(rng.randint(1, 128)), rng.getrandbits(128)])
            for _ in "01"
        ]
        return halves[0] + B * halves[1]

    by_overflow = {}
    for a, b in [(operand(), operand()) for _ in range(4000)]:
        for pair in ((a, b), (a, a)):
            total, overflow = middle_sum(*pair)
            assert overflow >= 0 or total == B - 1
            by_overflow.setdefault(overflow, []).append(pair)
    assert set(by_overflow) == {-1, 0, 1, 2}
    check_products(field, [pair for pairs in by_overflow.values() for pair in pairs[:600]])


@pytest.mark.parametrize(("operation", "sign"), [("add", 1), ("sub", -1)])
def test_a_double_carry_into_every_top_byte(field, operation, sign):
    """The fold and the operands each carry out of every block, into the least room that the top leaves."""
    tops, bodies = [0, 1, 0x7E, 0x7F, 0x80, 0x81, 0xFE, 0xFF], [0, 1, 2**248 - 1]
    values = [top << 248 | body for top in tops for body in bodies]
    pairs = list(itertools.product(values, values))
    results = field.call(operation, [0, 1, 2], [(0, a, b) for a, b in pairs])
    assert [row[0] % P for row in results] == [(a + sign * b) % P for a, b in pairs]


def division_steps(zeta, f, g, count):
    """The matrix, times 2^count, and the new zeta, f and g."""
    u, v, q, r = 1, 0, 0, 1
    for _ in range(count):
        if g & 1 and zeta < 0:
            zeta, f, g, u, v, q, r = -zeta - 1, g, -f, q, r, -u, -v
        if g & 1:
            g, q, r = g + f, q + u, r + v
        zeta, g, u, v = zeta - 1, g >> 1, 2 * u, 2 * v
    return (u, v, q, r), zeta, f, g


@pytest.fixture(scope="module")
def simulator():
    probes = [f"probe_{bits}" for bits in (8, 16, 32, 64)]
    sources = [Path(__file__).with_name("runtime_calls.c")]
    return Simulator(build_firmware("xmega", "rand", extra_sources=sources, keep=probes), jobs=1)


def test_each_matrix_of_seven_division_steps_fits_in_bytes(simulator):
    zetas, start = [-600, -256, *range(-9, 9), 255, 256, 600], simulator.scratch
    before = as_rows(struct.pack("<4xh", zeta) for zeta in zetas)
    for f, g in itertools.product(range(1, 128, 2), range(128)):
        after, _ = simulator.call("divsteps", [start, f, g], {start: before}, (start, 6))
        for zeta, row in zip(zetas, after, strict=True):
            matrix, new_zeta, _, _ = division_steps(zeta, f, g, 7)
            assert struct.unpack("<4bh", row) == (*(-entry for entry in matrix), new_zeta)


def test_inversion_of_the_numbers_whose_gcd_takes_most_steps(field):
    def steps(value):
        zeta, f, g, count = -1, P, value, 0
        while g:
            (_, zeta, f, g), count = division_steps(zeta, f, g, 1), count + 1
        return count

    rng = random.Random(2)
    candidates = [rng.randrange(P) for _ in range(300)]
    values = sorted(candidates, key=steps)[-20:] + [v for i in range(256) for v in (2**i, 2**256 - 2**i)]
    results = field.call("invert", [0, 1], [(0, value) for value in values])
    assert [row[0] % P for row in results] == [pow(value, P - 2, P) for value in values]


def test_chacha_block(simulator):
    rng, start = random.Random(3), simulator.scratch
    tails = [rng.randbytes(48) for _ in range(8)]
    states = as_rows(b"expand 32-byte k" + tail for tail in tails)
    blocks, _ = simulator.call("chacha_block", [start, start + 64], {start + 64: states}, (start, 64))
    streams = [Cipher(algorithms.ChaCha20(tail[:32], tail[32:]), None).encryptor() for tail in tails]
    assert [bytes(block) for block in blocks] == [stream.update(bytes(64)) for stream in streams]


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_compiled_multiplication_division_and_shifts(simulator, bits):
    rng, start, top = random.Random(bits), simulator.scratch, 2**bits
    values = [1, top - 1, top // 2 - 1, top // 2 + 1]
    values += [rng.getrandbits(rng.choice([bits, rng.randint(1, bits)])) or 7 for _ in range(20)]
    pairs = [*itertools.product(values, values), *((values[-1] | top // 2, b) for b in range(1, 65))]
    rows = np.array(pairs, f"<u{bits // 8}").view(np.uint8)
    results, _ = simulator.call(f"probe_{bits}", [start, start + 64], {start + 64: rows}, (start, bits))
    for (a, b), result in zip(pairs, results.view(f"<u{bits // 8}").tolist(), strict=True):
        x, y, distance = a - top * (2 * a >= top), b - top * (2 * b >= top), b % bits
        quotient = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
        expected = [
            a * b,
            a // b,
            a % b,
            quotient,
            x - quotient * y,
            a << distance,
            a >> distance,
            x >> distance,
        ]
        assert result == [value % top for value in expected], (a, b)
