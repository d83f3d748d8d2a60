"""The AVR's arithmetic on the Weierstrass curves: its cycles, its rare carries, and a run on simavr."""

import itertools
import random
import struct
from functools import cache

import pytest

from ladderlab.campaign.plan import Plan
from ladderlab.operations.catalog import load_operation
from ladderlab.rigs.sim.simulator import Simulator
from support.avr import RAM
from support.field import Field
from support.field_headers import headers_in
from support.montgomery_operands import inverse_of, karatsuba_operands, long_runs, pairs
from support.runs import built, rig
from support.simavr import RAM_SIZE, State, build_simavr

LIMITS = {
    "fast": {"secp160r1": 5.4e6, "secp192r1": 8.7e6, "secp224r1": 13.2e6, "secp256r1": 19.0e6},
    "mac": {"secp160r1": 3.27e6, "secp192r1": 5.02e6, "secp224r1": 7.54e6, "secp256r1": 11.90e6},
}
"""Our budgets, and the cycles of Wenger, Unterluggauer and Werner's AVR with the extension."""
REACHED = {
    "fast": {
        "secp160r1": 5_255_938,
        "secp192r1": 8_180_867,
        "secp224r1": 12_157_541,
        "secp256r1": 17_487_288,
    },
    "mac": {"secp160r1": 2_892_969, "secp192r1": 4_510_183, "secp224r1": 6_398_662, "secp256r1": 9_160_196},
}
CURVES = list(LIMITS["fast"])
BUILDS = [
    pytest.param(field, curve, marks=[] if (field, curve) == ("fast", "secp160r1") else [pytest.mark.slow])
    for field in LIMITS
    for curve in CURVES
]
SLOTS = {
    "fe_add": (2, 0, 1),
    "fe_sub": (2, 0, 1),
    "fe_mul": (2, 0, 1),
    "fe_sqr": (2, 0),
    "point_cswap": (0, 1),
}


@cache
def image(field, curve):
    return built("xmega", "rand", True, field, curve)


def headers(firmware):
    return headers_in((firmware.elf.parent / "generated").glob("field*.S"))


@pytest.mark.parametrize(("field", "curve"), BUILDS)
def test_cycles_of_rand_with_validation(field, curve):
    inputs, _ = Plan("random-point", seed=1, operation=load_operation(curve)).inputs(0, 2)
    (cycles,) = set(rig("xmega", "rand", True, field, curve).run(inputs).cycles.tolist())
    assert cycles == REACHED[field][curve] < LIMITS[field][curve]


@pytest.mark.parametrize(("field", "curve"), BUILDS)
def test_stated_cycles_are_the_counted_ones(field, curve):
    firmware = image(field, curve)
    counted = {name: {} for name in SLOTS}
    for timing in firmware.target.timings_for(field):
        routines = Field(firmware=firmware, timing=timing)
        for name, slots in SLOTS.items():
            routines.call_symbol(name, slots, [(1, 2, 3)])
            counted[name][timing] = routines.cycles
    assert {name: header.cycles for name, header in headers(firmware).items()} == counted


@pytest.mark.parametrize(("field", "curve"), BUILDS)
def test_products_of_extreme_quarters(field, curve, request):
    routines, curve = Field(firmware=image(field, curve)), load_operation(curve).curve
    rows = karatsuba_operands(curve, curve.bits // 4, 10_000 if request.config.getoption("--full") else 500)
    shrink = pow(curve.radix, -1, curve.p)
    assert routines.call_symbol("fe_mul", (0, 0, 1), rows) == [(a * b * shrink % curve.p, b) for a, b in rows]
    values = [(a,) for a in dict.fromkeys(itertools.chain(*rows))]
    assert routines.call_symbol("fe_sqr", (0, 0), values) == [(a * a * shrink % curve.p,) for (a,) in values]


@pytest.mark.slow
@pytest.mark.parametrize("curve", CURVES)
def test_inversion_of_powers_of_two_and_their_negatives(curve):
    """Their long runs of zeros and ones drive delta far from zero, and the matrices to their limits."""
    routines, curve = Field(firmware=image("fast", curve)), load_operation(curve).curve
    values = long_runs(curve)
    expected = [(inverse_of(curve, a),) for a in values]
    assert routines.call_symbol("fe_invert", (0, 0), [(a,) for a in values]) == expected


@pytest.mark.slow
@pytest.mark.parametrize("curve", CURVES)
def test_routines_on_simavr(curve, tmp_path, missing):
    """Each gives the right result in its stated cycles, and keeps the registers that C expects it to."""
    simavr, firmware, curve = (
        build_simavr(tmp_path, missing),
        image("fast", curve),
        load_operation(curve).curve,
    )
    flash = bytearray(max(start + len(data) for start, data in firmware.program.segments))
    for start, data in firmware.program.segments:
        flash[start : start + len(data)] = data
    size, p, shrink, chance = curve.bits // 8, curve.p, pow(curve.radix, -1, curve.p), random.Random(4)
    expected = {
        "fe_add": lambda a, b: (a, b, (a + b) % p),
        "fe_sub": lambda a, b: (a, b, (a - b) % p),
        "fe_mul": lambda a, b: (a, b, a * b * shrink % p),
        "fe_sqr": lambda a, b: (a, b, a * a * shrink % p),
        "point_cswap": lambda a, b: (b, a, 0),
    }
    # The stack is zero, so each routine returns to address 0.
    stack = RAM + RAM_SIZE - 4
    rows = pairs(curve, "mul", 200)

    def memory(*values):
        return b"".join(value.to_bytes(size, "little") for value in values)

    def kept(state):
        return state.registers[1:18], state.registers[28:30]

    for name, header in headers(firmware).items():
        arguments = [*(RAM + size * slot for slot in SLOTS[name]), 1][:3]
        states = []
        for row in rows:
            registers = bytearray(chance.randbytes(32))
            registers[1], registers[20:26] = 0, struct.pack("<3H", *reversed(arguments))
            ram = memory(*row).ljust(RAM_SIZE, b"\0")
            states.append(
                State(firmware.program.symbol(name), 0, chance.getrandbits(7), stack, 0, registers, ram)
            )
        live, steps = Simulator(firmware).live(), 0
        # Our simulator only counts the instructions. It keeps the stack clear of the image's variables.
        our_stack = firmware.program.symbol("__stack_top") - 4
        live.pc, live.registers = states[0].pc, [*states[0].registers, 0, our_stack, 0]
        live.write(our_stack, bytes(4))
        live.write(RAM, states[0].ram)
        while live.pc:
            live.step()
            steps += 1
        results = simavr(bytes(flash), [(steps, state) for state in states])
        for row, before, after in zip(rows, states, results, strict=True):
            assert after.ram[: 3 * size] == memory(*expected[name](*row)), name
            assert (after.pc, after.sp, after.cycles) == (0, stack + 3, header.cycles["atmega"]), name
            assert kept(after) == kept(before), name
