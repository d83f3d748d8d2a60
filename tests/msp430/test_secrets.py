"""Taint and lanes: secrets are followed through flags, memory and the multiplier, and lanes do not mix."""

import random

import numpy as np
import pytest

from ladderlab.core.window import Window
from ladderlab.rigs.sim.engine import Call, Job, Outcomes, load_image
from support.msp430 import CHIP, CODE, NOP, RAM, load, pack, store
from support.runs import random_inputs, rig

RET = 0x4130
JNZ, JC, JN, JL = 0x2000, 0x2C00, 0x3000, 0x3800
MPY, MAC, OP2, RESLO, RESHI, SUMEXT, MAC32L, OP2L, RES0 = (
    0x4C0,
    0x4C4,
    0x4C8,
    0x4CA,
    0x4CC,
    0x4CE,
    0x4D8,
    0x4E0,
    0x4E4,
)
# r4 is secret, and r5 is public.
PROLOGUE = [*load(RAM, 4), 0x4035, 0x1235]
RESULTS = 16


def engine(words):
    return load_image(CHIP, [(CODE, pack([*PROLOGUE, *words, RET]))])


def job(secrets):
    rows = np.array(secrets, "<u2")[:, None].view(np.uint8)
    return Job(Call(CODE, [], RAM + 0x400, [(RAM, rows)], (RAM + 2, RESULTS)), len(rows), 10_000, 1)


def findings(words, secret=0x5A5A):
    ((found, complete, *_),) = engine(words).audit(job([secret]), CODE, [(RAM, 2)], None)
    assert complete
    return found


def write(register, address):
    return [0x4082 | register << 8, address]


def branch_on(address):
    """Waits for the multiplier, then tst &address; jnz."""
    return [*[NOP] * 9, 0x9382, address, JNZ]


PUBLIC_PRODUCT = write(5, MPY) + write(5, OP2)
CASES = {
    "add; jc": ([0x5405, JC], ["branch"]),
    "cmp; jl": ([0x9405, JL], ["branch"]),
    "rra; subc r5, r5; jn": ([0x1104, 0x7505, JN], ["branch"]),
    "xor r4, r4; jl": ([0xE404, JL], ["branch"]),
    "through SR": ([0x1104, 0x4206, 0xC312, 0x4602, JC], ["branch"]),
    "through the stack": ([0x1504, 0x1705, 0x9305, JNZ], ["branch"]),
    "dadd": ([0xA405, JC], ["branch"]),
    "computed jump": ([0xF324, 0x5400, NOP], ["branch"]),
    "table": ([0xF074, 0x7E, 0x4415, CODE, 0x9305, JNZ], ["address", "branch"]),
    "store": ([0xF074, 0x7E, 0x4584, RAM + 0x100], ["address"]),
    "repeat count": ([0x18C4, 0x1105], ["variable-time"]),
    "port": (write(4, 0x204), ["peripheral"]),
    "first operand": (write(4, MPY) + write(5, OP2) + branch_on(RESHI), ["branch"]),
    "second operand": (write(5, MPY) + write(4, OP2) + branch_on(RESLO), ["branch"]),
    "accumulator": (write(4, RESHI) + write(5, MAC) + write(5, OP2) + branch_on(SUMEXT), ["branch"]),
    "wide": (
        write(5, MAC32L) + write(4, MAC32L + 2) + write(5, OP2L) + write(5, OP2L + 2) + branch_on(RES0 + 6),
        ["branch"],
    ),
    # What only looks secret.
    "xor r4, r4": ([0xE404, JNZ], []),
    "sub r4, r4": ([0x8404, JC], []),
    "a masked bit": ([0xF034, 0x0F0E, 0xB314, JNZ], []),
    "a shifted bit": ([0xF324, 0x5404, 0xB324, JNZ], []),
    "clrc": ([0x1104, 0xC312, JC], []),
    "a new product": (write(4, MPY) + write(4, OP2) + PUBLIC_PRODUCT + branch_on(RESLO), []),
}


@pytest.mark.parametrize("name", CASES)
def test_findings(name):
    words, expected = CASES[name]
    assert [kind for _, kind, _ in findings(words)] == expected


def random_arithmetic(rng):
    source, destination = rng.choices((4, 5, 6), k=2)
    size, kind = rng.choice((0, 0, 0x40)), rng.randrange(4, 16)
    first = rng.choice(
        [write(source, MPY + 2 * rng.randrange(4)), write(source, 0x4D2 + 4 * rng.randrange(2))]
    )
    return rng.choice(
        [
            *[[kind << 12 | source << 8 | size | destination]] * 4,
            [kind << 12 | 0x30 | size | destination, rng.getrandbits(16)],
            [0x1800 | rng.randrange(3), kind << 12 | source << 8 | 0x40 | destination],
            [0xF030 | destination, 1 << rng.randrange(16)],
            [0x1000 | rng.randrange(4) << 7 | destination],
            [rng.getrandbits(4) << 8 | 0x50 | destination],
            store(0, RES0 + 4) + store(0, RES0 + 6) + first + write(destination, OP2) + [NOP] * 5,
        ]
    )


def test_a_bit_that_varies_with_the_secret_is_never_called_public():
    """Random arithmetic runs on many secrets, in lanes and alone. A branch then tests each bit it left."""
    rng = random.Random(0)
    secrets = [0, 1, 0x7FFF, 0x8000, 0xFFFF, *(rng.getrandbits(16) for _ in range(123))]
    sources = [
        [0x4282],
        [0x4482],
        [0x4582],
        [0x4682],
        *([0x4292, place] for place in (RESLO, RESHI, SUMEXT, 0x4EC)),
    ]
    save = [word for index, source in enumerate(sources) for word in (*source, RAM + 2 + 2 * index)]
    tests = [
        word for bit in range(8 * RESULTS) for word in (0xB0B2, 1 << bit % 16, RAM + 2 + bit // 16 * 2, JNZ)
    ]
    public = 0
    for _ in range(1000):
        words = [word for _ in range(rng.randint(1, 8)) for word in random_arithmetic(rng)] + save
        rows = Outcomes(*engine(words).run(job(secrets))).replies
        assert np.array_equal(Outcomes(*engine(words).run(job(secrets[4:6]))).replies, rows[4:6])
        varying = np.unpackbits(rows ^ rows[0], axis=1, bitorder="little").any(axis=0)
        first = CODE + 2 * len(PROLOGUE + words)
        secret = {(address - first) // 8 for address, _, _ in findings(words + tests, rng.choice(secrets))}
        assert set(np.flatnonzero(varying).tolist()) <= secret, [hex(word) for word in words]
        public += 8 * RESULTS - len(secret)
    assert public > 1000 * 4 * RESULTS


@pytest.mark.parametrize("field", ["mpy32", "mpy16"])
def test_a_trace_is_the_same_in_a_lane_as_alone(field):
    inputs, recorder = random_inputs(8), rig("msp430", "base", field=field)
    together, _ = recorder.record(inputs, Window(1, 2))
    alone, _ = recorder.record(inputs[5:6], Window(1, 2))
    assert np.array_equal(together[5], alone[0])
    assert not np.array_equal(together[4], alone[0])
