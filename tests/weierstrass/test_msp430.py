"""The MSP430's arithmetic on the Weierstrass curves: its cycles, its rare carries, and the chips it suits."""

import itertools
import random
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from ladderlab.campaign.plan import Plan
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import variant_names
from ladderlab.firmware.code import Code
from ladderlab.firmware.protocol import Status
from ladderlab.operations.catalog import load_operation
from ladderlab.rigs.sim.simulator import Simulator
from support.field import Field
from support.field_headers import headers_in
from support.montgomery_operands import inverse_of, long_runs, pairs, roots
from support.msp430 import RAM
from support.msp430_routines import Mspdebug, Routine, function_code, instructions
from support.runs import built, rig

CURVES = ("secp160r1", "secp192r1", "secp224r1", "secp256r1")
FIELDS = ("mpy32", "mpy16", "mac")
# By field and timing, for each curve: the cycles reached, and a limit. That is our budget on the CPUX, and
# elsewhere what Wenger, Unterluggauer and Werner report for such a chip.
CYCLES = {
    ("mpy32", "cpux"): ((2_061_402, 3_057_576, 4_454_613, 6_650_217), (2.4e6, 3.8e6, 5.7e6, 8.2e6)),
    ("mpy16", "cpux"): ((2_993_210, 4_660_260, 6_958_419, 10_407_090), (3.4e6, 5.5e6, 8.3e6, 11.9e6)),
    ("mpy16", "series-1"): (
        (3_420_825, 5_371_943, 8_057_609, 12_013_693),
        (5.78e6, 9.18e6, 14.03e6, 22.17e6),
    ),
    ("mac", "series-1-mac"): ((1_736_487, 2_561_211, 3_633_601, 5_481_658), (2.45e6, 3.53e6, 5.21e6, 9.07e6)),
}
BUILDS = [
    pytest.param(field, curve, marks=[] if (field, curve) == ("mpy16", "secp160r1") else [pytest.mark.slow])
    for field in FIELDS
    for curve in CURVES
]
MODE = 0x4F0
"""The register that switches the multiply-accumulate extension on."""
SLOTS = {
    "fe_add": (2, 0, 1),
    "fe_sub": (2, 0, 1),
    "fe_mul": (2, 0, 1),
    "fe_sqr": (2, 0),
    "point_cswap": (0, 1),
}


def image(field, curve):
    return built("msp430", "rand", True, field, curve)


def timings(field):
    return [timing for name, timing in CYCLES if name == field]


def inputs(curve, count):
    return Plan("random-point", seed=1, operation=load_operation(curve)).inputs(0, count)[0]


def arithmetic(curve):
    p, shrink = curve.p, pow(curve.radix, -1, curve.p)
    return {
        "fe_add": lambda a, b: (a + b) % p,
        "fe_sub": lambda a, b: (a - b) % p,
        "fe_mul": lambda a, b: a * b * shrink % p,
        "fe_sqr": lambda a, _: a * a * shrink % p,
    }


@pytest.mark.parametrize(("field", "curve"), BUILDS)
def test_cycles_of_rand_with_validation(field, curve):
    given = inputs(curve, 2)
    for timing in timings(field):
        reached, limit = (row[CURVES.index(curve)] for row in CYCLES[field, timing])
        replies = rig("msp430", "rand", True, field, curve, timing=timing).run(given)
        assert np.array_equal(replies.outputs, load_operation(curve).reference(given.keys, given.points))
        assert replies.cycles.tolist() == [reached] * 2
        assert reached < limit


@pytest.mark.parametrize(("field", "curve"), BUILDS)
def test_stated_cycles_are_the_counted_ones(field, curve):
    firmware = image(field, curve)
    headers = headers_in(firmware.elf.parent / "generated" / name for name in (f"{field}.S", "chacha.S"))
    counted = {name: {} for name in [*SLOTS, "chacha_block"]}
    for timing in timings(field):
        routines = Field(firmware=firmware, timing=timing)
        for name in counted:
            routines.call_symbol(name, SLOTS.get(name, (4, 0)), [range(8)])
            counted[name][timing] = routines.cycles
    stated = {
        name: {each: header.cycles[each] for each in timings(field)} for name, header in headers.items()
    }
    assert stated == counted


def impossible_carries(field, curve, name):
    """How many instructions take a carry that is always clear.

    An addition has one where its second chain starts, and on secp224r1 another where the first does. With
    limbs of w words, a product has 2w in its first column, which adds to zero. A square has one more in each
    of the next two columns, whose one cross product cannot overflow two limbs. A low term of the prime lets
    some of those happen: 2^31 on secp160r1, and with wide limbs 2^64 on secp192r1.
    """
    if name == "fe_add":
        return 1 + (curve == "secp224r1")
    if name == "fe_sub" or field == "mac":
        return 0
    wide = field == "mpy32"
    first_column = 4 if wide and curve != "secp160r1" else 2
    next_columns = {"secp160r1": int(wide), "secp192r1": 2 - wide}.get(curve, 2)
    return first_column + next_columns * (name == "fe_sqr")


@pytest.mark.parametrize(("field", "curve"), BUILDS)
def test_every_possible_carry_is_reached_and_right(field, curve):
    """Each instruction that takes a carry is made in turn to ignore it, and a result must then be wrong."""
    parameters = load_operation(curve).curve
    rows = {f"fe_{name}": pairs(parameters, name, 4000) for name in ("add", "sub", "mul")}
    rows["fe_sqr"] = rows["fe_add"] + [(a, 0) for a in roots(parameters, 400)]
    for name, right in arithmetic(parameters).items():
        routine = Routine(image(field, curve), name, rows[name], parameters.element_bytes)
        assert routine.numbers() == list(itertools.starmap(right, rows[name])), name
        assert len(list(routine.unreached_carries())) == impossible_carries(field, curve, name), name


@pytest.mark.slow
@pytest.mark.parametrize("name", CURVES)
def test_inversion_of_long_runs_of_even_steps(name):
    """They give the matrices with the largest entries."""
    routines, curve = Field(firmware=image("mpy16", name)), load_operation(name).curve
    values = long_runs(curve)
    expected = [(inverse_of(curve, a),) for a in values]
    assert routines.call_symbol("fe_invert", (0, 0), [(a,) for a in values]) == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", CURVES)
def test_the_largest_rows_and_values_of_the_inversion_do_not_overflow(name):
    simulator, curve = Simulator(image("mpy16", name)), load_operation(name).curve
    p, limbs, start, chance = curve.p, (curve.bits + 4) // 15, simulator.scratch, random.Random(1)
    largest = p + p * -(-(45907 * curve.bits + 26313) // 19929 // 15) // 2  # Half of p more for each batch.

    def wide(value):
        low = [value >> 15 * limb & 0x7FFF for limb in range(limbs)]
        return struct.pack(f"<{limbs}Hh", *low, value >> 15 * limbs)

    values = [0, 1, -1, p, curve.radix - 1, largest, -largest]
    values += [chance.randrange(-largest, largest) for _ in range(8)]
    both, size = list(itertools.product(values, repeat=2)), len(wide(0))
    memory = {start + size: np.array([list(wide(x) + wide(y)) for x, y in both], np.uint8)}
    for left, right in [(-(2**15), 0), (0, -(2**15)), (2**15 - 1, 1), (-1, 2**15 - 1), (-(2**14), -(2**14))]:
        arguments = [start, start + size, left % 2**16, right % 2**16]
        results, _ = simulator.call("combine", arguments, memory, (start, size))
        for (x, y), result in zip(both, results, strict=True):
            total = left * x + right * y
            multiple = (2**14 - total * pow(p, -1, 2**15)) % 2**15 - 2**14
            assert bytes(result) == wide((total + multiple * p) >> 15)


@pytest.mark.slow
@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("field", ["mpy32", "mpy16"])
def test_routines_on_mspdebug(field, name, missing):
    if not shutil.which("mspdebug"):
        missing("mspdebug")
    program, curve = image(field, name).program, load_operation(name).curve
    size = curve.element_bytes

    def memory(*values):
        return b"".join(value.to_bytes(size, "little") for value in values)

    with Mspdebug.start() as process:
        emulator = Mspdebug(process)
        for routine, slots in SLOTS.items():
            arguments = dict(enumerate([*(RAM + size * slot for slot in slots), 1][:3], 12))
            for a, b in [(curve.p - 1, curve.p - 2), *pairs(curve, "mul", 3)[-3:]]:
                emulator.write(RAM, memory(a, b, 0))
                emulator.run(function_code(program, routine), arguments)
                right = arithmetic(curve).get(routine)
                expected = memory(a, b, right(a, b)) if right else memory(b, a, 0)
                assert emulator.read(RAM, 3 * size) == expected, routine


def needs(firmware):
    """What the image's code, all of it, takes from a chip beyond the first MSP430's instructions."""
    with firmware.program.open() as elf:
        text = elf.get_section_by_name(".text")
        code = Code(text["sh_addr"], text.data())
    found = set()
    for _, (word, *operands) in instructions(code):
        if word < 0x1000 or 0x1340 <= word < 0x2000:
            found.add("MSP430X")
        # The multiplier is reached by absolute addresses, or through a register that a move has set.
        found |= {"16-bit products" for operand in operands if 0x4C0 <= operand < 0x4D0}
        found |= {"32-bit products" for operand in operands if 0x4D0 <= operand < 0x4EE}
        found |= {"the extension" for operand in operands if operand == MODE}
    return found


NEEDS = {
    "mpy32": {"MSP430X", "16-bit products", "32-bit products"},
    "mpy16": {"16-bit products"},
    "mac": {"the extension"},
}


@pytest.mark.parametrize("field", ["mpy16", pytest.param("mpy32", marks=pytest.mark.slow)])
def test_what_an_image_needs_of_its_chip(field):
    assert needs(image(field, "secp160r1")) == NEEDS[field]


@pytest.mark.slow
@pytest.mark.parametrize("variant", variant_names(load_operation("secp256r1")))
@pytest.mark.parametrize("field", ["mpy16", "mac"])
def test_every_variant_runs_on_the_first_msp430_in_2_kb(field, variant):
    firmware, given = built("msp430", variant, True, field, "secp256r1"), inputs("secp256r1", 1)
    assert needs(firmware) == NEEDS[field]
    (audit,) = Simulator(firmware, timings(field)[-1]).trace_secrets(given)
    assert audit.complete
    assert audit.replies.status[0] == Status.OK
    assert np.array_equal(audit.replies.outputs, firmware.operation.reference(given.keys, given.points))
    kinds = {each.kind for each in audit.dependences} - {"declassified"}
    assert kinds == {"naive": {"branch"}, "indexed": {"address"}}.get(variant, set())


@pytest.mark.slow
@pytest.mark.parametrize("bits", [16, 32, 64])
def test_compiled_products_on_the_extension(bits):
    source, probes = (
        Path(__file__).with_name("msp430_products.c"),
        [f"product_{each}" for each in (16, 32, 64)],
    )
    options = {"field": "mac", "operation": load_operation("secp160r1"), "extra_sources": [source]}
    firmware = build_firmware("msp430", "base", keep=probes, **options)
    assert needs(firmware) == NEEDS["mac"]
    simulator, chance, top = Simulator(firmware), random.Random(bits), 2**bits
    values = [0, 1, top - 1, top // 2, top // 2 - 1, *(chance.getrandbits(bits) for _ in range(12))]
    both, start = list(itertools.product(values, repeat=2)), simulator.scratch
    memory = {start: np.array(both, f"<u{bits // 8}").view(np.uint8)}
    results, cycles = simulator.call(f"product_{bits}", [start], memory, (start, bits // 8))
    assert [int.from_bytes(row, "little") for row in results] == [a * b % top for a, b in both]
    assert len(set(cycles.tolist())) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fe_mul", "fe_sqr"])
def test_the_extension_is_switched_off_before_a_return(name):
    code = function_code(image("mac", "secp160r1").program, name)
    writes = [list(words) for _, words in instructions(code) if words[1:] == (MODE,)]
    assert writes == [[0x4392, MODE], [0x4382, MODE]]  # mov #1, then mov #0
