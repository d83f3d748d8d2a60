"""The MSP430 target: its cycles, its memory, its inversion and its run-time helpers."""

import itertools
import random
import struct
from pathlib import Path

import numpy as np
import pytest
from intelhex import IntelHex

import ladderlab
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import variant_names
from ladderlab.firmware.protocol import Status
from ladderlab.operations import x25519 as curve
from ladderlab.operations.x25519 import P
from ladderlab.rigs.sim.simulator import Simulator
from support.field import Field
from support.runs import as_rows, built, random_inputs, rig


@pytest.mark.parametrize(
    ("field", "reached", "published"), [("mpy32", 4_532_282, 5_301_792), ("mpy16", 6_957_398, 7_933_296)]
)
def test_cycles_of_base(field, reached, published):
    (cycles,) = set(rig("msp430", "base", field=field).run(random_inputs(4)).cycles.tolist())
    assert cycles == reached <= published


@pytest.mark.parametrize("validate", [False, True])
@pytest.mark.parametrize("field", ["mpy32", pytest.param("mpy16", marks=pytest.mark.slow)])
@pytest.mark.parametrize("variant", variant_names())
def test_every_variant_is_right_in_2_kb_and_only_naive_depends_on_secrets(variant, field, validate):
    firmware, inputs = built("msp430", variant, validate, field), random_inputs(1)
    program = firmware.program
    (audit,) = Simulator(firmware).trace_secrets(inputs)
    assert audit.complete
    assert audit.replies.status[0] == Status.OK
    assert np.array_equal(audit.replies.outputs, curve.x25519_many(inputs.keys, inputs.points))
    found = {
        program.locate(each.address).function for each in audit.dependences if each.kind != "declassified"
    }
    assert found == ({"ladder_swap"} if variant == "naive" else set())
    # The simulator would have failed had the stack reached the data.
    assert 0x1C00 < program.symbol("__stack_limit") < program.symbol("__stack_top") == 0x1C00 + 2048


@pytest.mark.parametrize("field", ["mpy32", "mpy16"])
def test_the_image_leaves_the_signatures_erased(field):
    firmware = built("msp430", "hardened", True, field)
    image = IntelHex(str(firmware.hex))
    assert [address for address in image.addresses() if not 0x4400 <= address < 0xFF80] == [0xFFFE, 0xFFFF]
    assert image.gets(0xFFFE, 2) == struct.pack("<H", firmware.program.symbol("_start"))


def test_mpy16_names_no_register_of_the_wide_multiplier():
    def wide_registers(field):
        _, code = built("msp430", "hardened", True, field).program.segments[0]
        return {
            word for (word,) in struct.iter_unpack("<H", code) if 0x4D0 <= word <= 0x4EC and word % 2 == 0
        }

    assert wide_registers("mpy32")
    assert not wide_registers("mpy16")


@pytest.fixture(scope="module")
def simulator():
    probes = [f"probe_{bits}" for bits in (16, 32, 64)]
    sources = [Path(__file__).with_name("runtime_calls.c")]
    return Simulator(build_firmware("msp430", "base", extra_sources=sources, keep=probes), jobs=1)


def pack_wide(value):
    return struct.pack("<17Hh", *(value >> 15 * limb & 0x7FFF for limb in range(17)), value >> 255)


@pytest.mark.parametrize(
    "row",
    [(-(2**15), 0), (0, -(2**15)), (2**15 - 1, 1), (-1, 2**15 - 1), (-(2**14), -(2**14)), (1, 0), (0, 0)],
)
def test_the_largest_rows_of_the_inversion_do_not_overflow(simulator, row):
    rng, start = random.Random(1), simulator.scratch
    values = [
        0,
        1,
        -1,
        P,
        -P,
        2**255 - 1,
        41 * P,
        -41 * P,
        *(rng.randrange(-41 * P, 41 * P) for _ in range(8)),
    ]
    pairs = list(itertools.product(values, values))
    memory = {start + 36: as_rows(pack_wide(x) + pack_wide(y) for x, y in pairs)}
    results, _ = simulator.call(
        "combine", [start, start + 36, *(entry % 2**16 for entry in row)], memory, (start, 36)
    )
    for (x, y), result in zip(pairs, results, strict=True):
        total = row[0] * x + row[1] * y
        multiple = -total * pow(P, -1, 2**15) % 2**15
        assert bytes(result) == pack_wide((total + multiple * P) >> 15)


def test_inversion_of_long_runs_of_even_steps():
    """They give the matrices with the largest entries."""
    values = [value for bit in range(256) for value in (2**bit, 2**256 - 2**bit, (P - 2**bit) % 2**256)]
    results = Field("msp430", "mpy32").call("invert", [0, 1], [(0, value) for value in values])
    assert [row[0] % P for row in results] == [pow(value, P - 2, P) for value in values]


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_compiled_products_shifts_and_divisions(simulator, bits):
    rng, start, top = random.Random(bits), simulator.scratch, 2**bits
    values = [
        1,
        top - 1,
        top // 2 - 1,
        top // 2 + 1,
        *(rng.getrandbits(rng.randint(1, bits)) | 2 for _ in range(8)),
    ]
    pairs = list(itertools.product(values + [rng.getrandbits(bits) for _ in range(8)], repeat=2))
    memory = {start + 64: np.array(pairs, f"<u{bits // 8}").view(np.uint8)}
    results, _ = simulator.call(f"probe_{bits}", [start, start + 64], memory, (start, bits))
    for (a, b), result in zip(pairs, results.view(f"<u{bits // 8}").tolist(), strict=True):
        x, y = (value - top * (2 * value >= top) for value in (a, b))
        expected = [a * b, a << b % bits, a >> b % bits, x >> b % bits]
        if bits < 64:
            quotient = abs(x) // abs(y) * (1 if x * y > 0 else -1)
            expected += [*divmod(a, b), quotient, x - quotient * y]
        assert result[: len(expected)] == [value % top for value in expected], (a, b)


@pytest.mark.parametrize("field", ["mpy32", "mpy16"])
def test_the_multiplier_holds_nothing_of_the_point_when_step_0_begins(field):
    firmware = build_firmware("msp430", "hardened", validate=field == "mpy32", field=field)
    result = ladderlab.tvla(firmware=firmware, steps="0:1", traces=2000, seed=5, jobs=1)
    assert result.leaks is False, result.peaks
