"""The headers and run-time helpers that outside code gets, against Python's integers."""

import random

import numpy as np
import pytest

import ladderlab
from ladderlab.core.errors import SimulationError
from ladderlab.firmware.catalog import COMMON
from ladderlab.rigs.sim.simulator import Simulator
from support.own import FOLDER, KEY, TARGETS, written


def expected(first, second):
    results = []
    for bits in (16, 32, 64):
        a, b = first % 2**bits, second % 2**bits
        x, y = (it - (it >> bits - 1 << bits) for it in (a, b))
        quotient, count = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1), b % bits
        results += [a * b % 2**bits, a // b, a % b, quotient, x - quotient * y]
        results += [(a << count) % 2**bits, a >> count, x >> count]
    zeros = 64 - second.bit_length() | (second & -second).bit_length() - 1 << 8
    return [it % 2**64 for it in (*results, zeros, first.bit_count())]


@pytest.mark.parametrize("opt", ["2", "z"])
@pytest.mark.parametrize("target", TARGETS)
def test_integer_helpers(target, opt):
    firmware = ladderlab.build(source=FOLDER / "helpers.c", function="compute", target=target, opt=opt)
    draw = random.Random(1)
    pairs = [(2**64 - 1, 2**64 - 1), (0, 1), (2**64 - 1, 32), (2**63 + 1, 64), (5, 2**63 + 2**31 + 2**15)]
    pairs += [(draw.getrandbits(64), draw.getrandbits(draw.randint(20, 64))) for _ in range(60)]
    simulator = Simulator(firmware, jobs=1)
    at, operands = simulator.scratch, np.array(pairs, "<u8").view(np.uint8)
    results, _ = simulator.call("compute", [at], {at: operands}, read=(at + 16, 26 * 8))
    assert results.view("<u8").tolist() == [expected(*pair) for pair in pairs]


@pytest.mark.parametrize("target", TARGETS)
def test_every_header_compiles_and_a_failed_assertion_is_named(target, tmp_path):
    ours = [path.relative_to(COMMON / "libc").as_posix() for path in (COMMON / "libc").rglob("*.h")]
    headers = [*ours, "limits.h", "stdbool.h", "stdint.h", "stddef.h", "stdalign.h", "stdarg.h"]
    text = "".join(f"#include <{name}>\n" for name in headers)
    text += 'void unused(void) { printf("%p", malloc(1)); }\n'
    text += 'void x25519(char *out) { assert(strcmp(out, "") != 0); }\n'
    firmware = ladderlab.build(source=written(tmp_path, text), target=target)
    with pytest.raises(SimulationError, match=r"abort.*failed assertion"):
        ladderlab.run(firmware=firmware, key=KEY)
