"""The Arm routines on another emulator, which also shows what they leave in the registers."""

import random

import pytest

from ladderlab.firmware.build import build_firmware
from support.divsteps import PROVEN_STEPS, divsteps, slowest_inputs
from support.field_headers import routine_headers
from support.field_operands import P, rare_pairs, single_values
from support.unicorn_arm import Machine, named_registers

ARITHMETICS = [("stm32f4", "fast"), ("stm32f4", "mul-only"), ("stm32f4", "fused"), ("stm32f0", "fast")]
PORTABLE = [("stm32f4", "portable"), ("stm32f0", "portable")]


@pytest.fixture(scope="module", params=ARITHMETICS + PORTABLE, ids="-".join)
def machine(request, missing):
    target, field = request.param
    return Machine(missing, build_firmware(target, "base", field=field, keep=routine_headers(target, field)))


@pytest.mark.parametrize("operation", ["mul", "sqr"])
def test_products(machine, operation):
    for a, b in rare_pairs(operation, 200):
        *_, (product, _) = machine.call(
            f"fe_{operation}", [machine.ram, machine.ram, machine.ram + 32], [a, b]
        )
        assert product % P == a * b % P


@pytest.mark.parametrize("machine", [("stm32f0", "fast")], ids="-".join, indirect=True)
def test_the_inversion_in_place_takes_the_very_steps_that_the_bound_is_for(machine):
    """No known input needs all the steps, so right results alone would not show a missing or altered one."""
    from unicorn import UC_HOOK_CODE

    def note_state(engine, *_):
        fg, transition = (engine.reg_read(machine.ids[name]) for name in ("r0", "r1"))
        f, g, zeta = (
            int.from_bytes(engine.mem_read(*place), "little", signed=True)
            for place in ((fg, 32), (fg + 32, 32), (transition + 16, 4))
        )
        states.append((-2 * zeta - 1, f, g))

    batch = machine.program.symbol("gcd_divsteps") & ~1
    hook = machine.engine.hook_add(UC_HOOK_CODE, note_state, begin=batch, end=batch)
    for a in (*slowest_inputs(8), *single_values(30)):
        states = []
        before, after, (inverse,) = machine.call("fe_invert", [machine.ram, machine.ram], [a])
        assert inverse % P == pow(a, P - 2, P)
        assert all(after[name] == before[name] for name in (*named_registers("r4-r11"), "sp"))
        assert states == [(1, P, a % P), *(divsteps(15, *state) for state in states[:-1])]
        assert 15 * len(states) >= PROVEN_STEPS
    machine.engine.hook_del(hook)


@pytest.mark.parametrize("machine", ARITHMETICS, ids="-".join, indirect=True)
def test_routines_change_only_the_registers_that_they_list(machine):
    rng = random.Random(0)
    for name, header in routine_headers(machine.firmware.target, machine.firmware.field).items():
        arguments = [machine.ram + 64 * index for index in range(header.parameters)]
        before, after, _ = machine.call(name, arguments, [rng.getrandbits(256) for _ in range(6)])
        changed = {register for register in before if before[register] != after[register]}
        assert changed <= named_registers(header.clobbers), name


def test_the_swap_leaves_no_trace_of_its_bit_or_its_data_in_a_register(machine):
    rng = random.Random(0)
    states = [
        machine.call(
            "point_cswap", [machine.ram, machine.ram + 64, swap], [rng.getrandbits(256) for _ in range(4)]
        )[1]
        for swap in (0, 1, 0xFE, 0xFF)
    ]
    assert all(state == states[0] for state in states)
