"""The Cortex-M arithmetic on the Weierstrass curves: its cycles, its rare carries, and Unicorn's opinion."""

import itertools
import random

import pytest

from ladderlab.campaign.checks import check_whole_runs
from ladderlab.campaign.plan import Plan
from ladderlab.operations.catalog import load_operation
from support.divsteps import divsteps
from support.field import Field
from support.field_headers import headers_in
from support.montgomery_operands import corners, inverse_of, karatsuba_operands, long_runs, pairs, patterned
from support.runs import built, rig
from support.unicorn_arm import Machine, named_registers

CURVES = ["secp160r1", "secp192r1", "secp224r1", "secp256r1"]
LIMITS = {
    ("stm32f4", "fast"): [0.42e6, 0.62e6, 0.88e6, 1.19e6],
    ("stm32f0", "fast"): [1.39e6, 2.22e6, 3.34e6, 4.77e6],
    ("stm32f0", "mac"): [1.23e6, 1.83e6, 2.51e6, 4.08e6],
}
"""Our budgets, and the cycles of Wenger, Unterluggauer and Werner's Cortex-M0+ with the extension."""
REACHED = {
    ("stm32f4", "fast"): [396_370, 588_231, 694_428, 1_049_711],
    ("stm32f0", "fast"): [1_367_610, 2_018_383, 3_287_058, 4_629_612],
    ("stm32f0", "mac"): [662_487, 875_180, 1_270_319, 1_978_256],
}
PROVEN_STEPS = {"secp160r1": 369, "secp192r1": 443, "secp224r1": 517, "secp256r1": 590}
SLOTS = {
    "fe_add": (2, 0, 1),
    "fe_sub": (2, 0, 1),
    "fe_mul": (2, 0, 1),
    "fe_sqr": (2, 0),
    "point_cswap": (0, 1),
}


def builds(arithmetics):
    quick = ("stm32f0", "fast", "secp224r1")
    cases = [(*each, curve) for each in arithmetics for curve in CURVES]
    marked = [pytest.param(*case, marks=[] if case == quick else [pytest.mark.slow]) for case in cases]
    return pytest.mark.parametrize(("target", "field", "curve"), marked)


def image(target, field, curve):
    return built(target, "rand", True, field, curve)


def headers(firmware):
    return headers_in((firmware.elf.parent / "generated").glob("field*.S"))


def whole_cycles(target, variant, field, curve):
    inputs, _ = Plan("random-point", seed=1, operation=load_operation(curve)).inputs(0, 2)
    (cycles,) = set(check_whole_runs(rig(target, variant, True, field, curve), inputs).cycles.tolist())
    return cycles


@builds(LIMITS)
def test_cycles_of_rand_with_validation(target, field, curve):
    reached, limit = (table[target, field][CURVES.index(curve)] for table in (REACHED, LIMITS))
    assert whole_cycles(target, "rand", field, curve) == reached < limit


@pytest.mark.slow
@pytest.mark.parametrize("field", ["fast", "mac"])
def test_the_nano_holds_the_largest_image_and_runs_it_like_its_parent(field):
    kit, parent = (whole_cycles(target, "hardened", field, "secp256r1") for target in ("cwnano", "stm32f0"))
    assert kit == parent


@builds(LIMITS)
def test_stated_cycles_are_the_counted_ones(target, field, curve):
    firmware = image(target, field, curve)
    counted = {name: {} for name in SLOTS}
    for timing in set(firmware.target.timings_for(field)) - {"m4-prefetch"}:
        routines = Field(firmware=firmware, timing=timing)
        for name, slots in SLOTS.items():
            routines.call_symbol(name, slots, [(1, 2, 3)])
            counted[name][timing] = routines.cycles
    assert {name: header.cycles for name, header in headers(firmware).items()} == counted


@builds(LIMITS)
def test_products_of_extreme_quarters(target, field, curve, request):
    routines, curve = Field(firmware=image(target, field, curve)), load_operation(curve).curve
    # The M0 gives the odd word to the low half.
    quarter = 16 * -(-curve.bits // 64)
    rows = karatsuba_operands(curve, quarter, 10_000 if request.config.getoption("--full") else 500)
    shrink = pow(curve.radix, -1, curve.p)
    assert routines.call_symbol("fe_mul", (0, 0, 1), rows) == [(a * b * shrink % curve.p, b) for a, b in rows]
    values = [(a,) for a in dict.fromkeys(itertools.chain(*rows))]
    assert routines.call_symbol("fe_sqr", (0, 0), values) == [(a * a * shrink % curve.p,) for (a,) in values]


@builds([("stm32f4", "fast"), ("stm32f0", "fast")])
def test_routines_on_unicorn(target, field, curve, missing):
    """Each gives the right result and changes only the registers that it lists. The swap leaves no trace."""
    machine, curve = Machine(missing, image(target, field, curve)), load_operation(curve).curve
    p, shrink = curve.p, pow(curve.radix, -1, curve.p)
    expected = {
        "fe_add": lambda a, b: (a, b, (a + b) % p),
        "fe_sub": lambda a, b: (a, b, (a - b) % p),
        "fe_mul": lambda a, b: (a, b, a * b * shrink % p),
        "fe_sqr": lambda a, b: (a, b, a * a * shrink % p),
    }
    addresses = [machine.ram + curve.bits // 8 * slot for slot in range(3)]
    stated, rows = headers(machine.firmware), pairs(curve, "mul", 60)[::2]

    def call(name, row, *others):
        before, after, elements = machine.call(name, [*(addresses[i] for i in SLOTS[name]), *others], row)
        changed = {register for register in before if before[register] != after[register]}
        assert changed <= named_registers(stated[name].clobbers), name
        return after, elements

    for (name, right), (a, b) in itertools.product(expected.items(), rows):
        assert call(name, (a, b, 0))[1] == right(a, b), name
    swaps = [call("point_cswap", row, bit) for bit, row in enumerate(rows[-4:])]
    assert [row for _, row in swaps] == [row[:: (-1) ** bit] for bit, row in enumerate(rows[-4:])]
    assert all(registers == swaps[0][0] for registers, _ in swaps)


@pytest.mark.slow
@pytest.mark.parametrize("curve", CURVES)
def test_the_m0_inverts_powers_of_two_and_their_negatives(curve):
    """Their long runs of zeros and ones drive delta far from zero, and the matrices to their limits. Their
    inverses in turn give results beside 0 and p, where the last folds and the last subtraction matter."""
    routines, curve = Field(firmware=image("stm32f0", "fast", curve)), load_operation(curve).curve
    values = long_runs(curve)
    values += [inverse_of(curve, a) for a in values]
    assert routines.call_symbol("fe_invert", (0, 0), [(a,) for a in values]) == [
        (inverse_of(curve, a),) for a in values
    ]


@pytest.mark.slow
@pytest.mark.parametrize("curve", CURVES)
def test_the_m0_takes_the_very_steps_that_the_bound_is_for(curve, missing):
    """No known input needs all the steps, so right results alone would not show a missing or altered one."""
    machine, curve = Machine(missing, image("stm32f0", "fast", curve)), load_operation(curve).curve
    from unicorn import UC_HOOK_CODE

    def note_state(engine, *_):
        fg, transition = (engine.reg_read(machine.ids[name]) for name in ("r0", "r1"))
        f, g, zeta = (
            int.from_bytes(engine.mem_read(*place), "little", signed=True)
            for place in ((fg, size), (fg + size, size), (transition + 16, 4))
        )
        states.append((-2 * zeta - 1, f, g))

    size, batch = curve.bits // 8 + 4, machine.program.symbol("gcd_divsteps") & ~1
    machine.engine.hook_add(UC_HOOK_CODE, note_state, begin=batch, end=batch)
    for a in corners(curve):
        states = []
        *_, (inverse,) = machine.call("fe_invert", [machine.ram, machine.ram], [a])
        assert inverse == inverse_of(curve, a)
        assert states == [(1, curve.p, a), *(divsteps(15, *state) for state in states[:-1])]
        assert 15 * len(states) >= PROVEN_STEPS[curve.name]


@builds([("stm32f0", "fast")])
def test_the_ends_of_the_m0s_inversion_on_long_carries(target, field, curve):
    """Whole inversions hardly ever give the fold a number beside 0 or R, or `fe_add` one above p."""
    routines, curve = Field(firmware=image(target, field, curve)), load_operation(curve).curve
    chance, radix, width = random.Random(0), curve.radix, curve.bits + 32
    excess = radix - curve.p

    def as_row(first, second):
        pair = first % 2**width | second % 2**width << width
        return tuple(pair >> curve.bits * slot & radix - 1 for slot in range(3))

    tops = (0, 1, -1, -2, 2**15, -(2**15), 2**16 - 1, -(2**16))
    numbers = [
        top * radix + (patterned(curve, chance) - chance.getrandbits(1) * top * excess) % radix
        for top in tops * 100
    ]
    rows = [as_row(*pair) for pair in itertools.pairwise(numbers)]
    for name, right in (("gcd_fold", lambda x: x - x // radix * curve.p), ("gcd_divide", lambda x: x >> 15)):
        expected = [as_row(*pair) for pair in itertools.pairwise(map(right, numbers))]
        assert routines.call_symbol(name, (0,), rows) == expected, name

    large = [curve.p, radix - 1, *(curve.p + patterned(curve, chance) % excess for _ in range(50))]
    assert routines.call_symbol("fe_add", (0, 0, 1), [(a, 0) for a in large]) == [
        (a - curve.p, 0) for a in large
    ]
