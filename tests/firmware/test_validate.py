"""Each check of --validate, against a fault that is planted for it."""

import numpy as np
import pytest

from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.protocol import Status
from ladderlab.operations import x25519 as curve
from ladderlab.operations.x25519.ladder import swap_bits
from ladderlab.rigs.sim.records import Fault
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.rigs.sim.simulator import Simulator
from support.runs import BOARDS, as_rows, built, random_inputs

# A swap that misbehaves in the way that the seed's first byte picks.
SABOTEUR = """
#include <string.h>
#include "ladder.h"
#include "random.h"
void ladder_swap(ladder *l, uint8_t bits)
{
    point_cswap(&l->doubled, &l->added, bits);
    if (l->steps_done != 100)
        return;
    switch (random_seed[0]) {
    case 1: l->doubled.x.bytes[9] ^= 4; break;
    case 2: l->added.z.bytes[0] ^= 1; break;
    case 3: l->u.bytes[20] ^= 16; break;
    case 4: l->swaps[20] ^= 8; break;
    case 5: l->step += 8; break;
    case 6: l->step -= 8; break;
    case 7: memset(&l->doubled, 0, 64), memset(&l->added, 0, 64); break;
    case 8: memset(&l->added, 0, 64); break;
    }
}
"""
FAULTS = 8


@pytest.mark.parametrize("validate", [False, True])
def test_faults_in_the_ladder_are_caught(tmp_path, validate):
    (tmp_path / "swap.c").write_text(SABOTEUR)
    (tmp_path / "saboteur.toml").write_text('extends = "base"\nparts.swap = "swap.c"')
    inputs = random_inputs(FAULTS + 1)
    inputs.seeds[:, 0] = range(FAULTS + 1)
    replies = SimulatedRig(build_firmware("stm32f4", tmp_path / "saboteur.toml", validate=validate)).run(
        inputs
    )
    is_right = (replies.outputs == curve.x25519_many(inputs.keys, inputs.points)).all(axis=1)
    assert is_right.tolist() == [True] + [False] * FAULTS
    assert (
        replies.status.tolist() == [Status.OK] + [Status.FAULT_DETECTED if validate else Status.OK] * FAULTS
    )


def test_a_flipped_share_of_the_hardened_swap_is_caught():
    firmware, inputs = built("stm32f4", "hardened", True), random_inputs(1)
    simulator = Simulator(firmware)
    (audit,) = simulator.trace_secrets(inputs)
    early, row = sum(audit.span) // 4, firmware.program.size("ladder_shares") // 2
    faults = [Fault(early, "memory", firmware.program.symbol("ladder_shares") + at, 3) for at in (5, row + 5)]
    assert simulator.inject(inputs, faults).replies.status.tolist() == [Status.FAULT_DETECTED] * 2


def faults_in_step(simulator, inputs, step):
    """A skip of each instruction from the start of a step to the end of its swap.

    In a swap of over 600 instructions, the middle of its loop is left out.
    """
    program = simulator.firmware.program
    counters = simulator.program_counters(simulator.job(inputs), 0, simulator.limit)
    new = np.flatnonzero(np.diff(counters, prepend=0))
    start = new[counters[new] == program.symbol("next_step")][step]
    stop = new[(counters[new] == program.symbol("fe_add")) & (new > start)][0]
    cycles = new[(new >= start) & (new < stop)].tolist()
    while 0 <= counters[cycles[-1]] - np.int64(program.symbol("next_step")) < program.size("next_step"):
        cycles.pop()
    offset = simulator.cycles_to_trigger(inputs)
    if len(cycles) > 600:
        del cycles[110:-110]
    return [Fault(offset + cycle, "skip") for cycle in cycles]


@pytest.mark.parametrize(
    ("target", "variant"),
    [
        ("stm32f4", "rand"),
        *(pytest.param("stm32f4", name, marks=pytest.mark.slow) for name in ("naive", "lean")),
        *(pytest.param(target, "base", marks=pytest.mark.slow) for target in BOARDS[1:]),
    ],
)
def test_no_skip_in_a_swap_gives_a_wrong_output(target, variant):
    inputs = random_inputs(1)
    right = curve.x25519_many(inputs.keys, inputs.points)[0]
    swaps = swap_bits(inputs.keys[0].tobytes())
    # The loss of the last two swaps can leave the result right, so these steps lie before them.
    steps = [swaps.rindex(bit, 0, 245) for bit in "01"]
    wrong = {}
    for validate in (False, True):
        simulator = Simulator(built(target, variant, validate))
        faults = [fault for step in steps for fault in faults_in_step(simulator, inputs, step)]
        replies = simulator.inject(inputs, faults if validate else faults[:200], 16_000_000).replies
        wrong[validate] = (replies.has_output & (replies.outputs != right).any(axis=1)).sum()
    assert wrong[True] == 0 < wrong[False]


@pytest.mark.parametrize(
    "target", ["stm32f4", *(pytest.param(t, marks=pytest.mark.slow) for t in BOARDS[1:])]
)
def test_no_flip_in_a_saved_pointer_or_register_gives_a_wrong_output(target):
    """One bit flips in each byte at the top of the stack, where they wait for the whole run."""
    inputs, wrong = random_inputs(1), {}
    right = curve.x25519_many(inputs.keys, inputs.points)[0]
    for validate in (False, True):
        simulator = Simulator(built(target, "base", validate))
        (audit,) = simulator.trace_secrets(inputs)
        late = audit.span[1] - (audit.span[1] - audit.span[0]) // 12
        places = range(simulator.stack_top - 192, simulator.stack_top)
        faults = [Fault(late, "memory", at, 3) for at in places]
        replies = simulator.inject(inputs, faults, 2 * audit.span[1]).replies
        wrong[validate] = (replies.has_output & (replies.outputs != right).any(axis=1)).sum()
    assert wrong[True] == 0 < wrong[False]


def test_a_refused_point_leaves_the_key_unread_and_the_output_unwritten():
    simulator = Simulator(built("stm32f4", "lean", True))
    points = as_rows([*curve.LOW_ORDER_POINTS, curve.encode(2)])
    at, unmapped = simulator.scratch, 0x6000_0000
    memory = {at: np.full_like(points, 0x55), at + 32: points}
    outputs, _ = simulator.call("x25519", [at, unmapped, at + 32], memory, (at, 32))
    assert (outputs == 0x55).all()


@pytest.mark.parametrize("target", BOARDS)
@pytest.mark.parametrize("variant", ["base", pytest.param("hardened", marks=pytest.mark.slow)])
def test_only_the_verdict_depends_on_a_secret(target, variant):
    firmware = built(target, variant, True)
    (audit,) = Simulator(firmware).trace_secrets(random_inputs(1))
    assert audit.complete
    found = [(each.kind, firmware.program.locate(each.address).file) for each in audit.dependences]
    assert found == [("declassified", "variants/checks_validate.c")]
