"""What each variant promises besides the right answer."""

import re
from itertools import accumulate
from operator import xor
from pathlib import Path

import numpy as np
import pytest

from ladderlab.core.window import Window
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.protocol import Status
from ladderlab.operations import x25519 as curve
from ladderlab.operations.x25519.scalars import key_from_scalar
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.rigs.sim.shared_key import variables_at_entry
from ladderlab.rigs.sim.simulator import Simulator
from support.runs import BOARDS, as_rows, built, random_inputs, rig

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "variants.md"
TWIST_POINT = curve.encode(2)

RECORDER = """
#include "ladder.h"
char recorded[LADDER_STEPS];
void ladder_swap(ladder *l, uint8_t bits)
{
    recorded[l->step] = '0' + (bits & 1);
    point_cswap(&l->doubled, &l->added, bits);
}
"""
STUCK_GENERATOR = """
#include <string.h>
#include "random.h"
void chacha_block(uint32_t out[16], const uint32_t in[16])
{
    memcpy(out, in + 4, 32);
    memcpy(out + 8, in + 4, 32);
}
"""


def own_variant(folder, toml, source):
    (folder / "mine.c").write_text(source)
    (folder / "mine.toml").write_text(toml)
    return folder / "mine.toml"


@pytest.mark.parametrize("variant", ["rand", "lean", "hardened"])
def test_the_host_knows_which_swaps_are_executed(tmp_path, variant):
    toml = own_variant(tmp_path, f'extends = "{variant}"\nparts.swap = "mine.c"', RECORDER)
    firmware = build_firmware("stm32f4", toml, keep=["recorded"])
    simulator, inputs = Simulator(firmware), random_inputs(8, points=[curve.BASE_POINT, TWIST_POINT] * 4)
    at, symbol = simulator.scratch, firmware.program.symbol
    memory = {at: inputs.keys, at + 32: inputs.points, **variables_at_entry(simulator, inputs)}
    recorded, _ = simulator.call(
        "x25519", [at + 64, at, at + 32], memory, (symbol("recorded"), firmware.variant.steps)
    )
    for row, key, point, seed in zip(recorded, inputs.keys, inputs.points, inputs.seeds, strict=True):
        bits = firmware.ladder.executed_swaps(bytes(key), bytes(point), bytes(seed))
        assert row.tobytes().decode() == bits
        scalar = int("".join(map(str, accumulate(map(int, bits), xor))), 2)
        assert key_from_scalar(scalar, bytes(point)) == curve.clamp(bytes(key))


def test_swap_bits_that_spell_no_key():
    assert key_from_scalar(2**254 + 4) is None
    assert key_from_scalar(2**255 - 8 + 2**135 * 4 * curve.TWIST_ORDER, TWIST_POINT) == curve.clamp(
        b"\xff" * 32
    )


@pytest.mark.parametrize("target", BOARDS)
@pytest.mark.parametrize("variant", ["base", "rand", "lean", "hardened"])
def test_all_steps_take_the_same_cycles(target, variant):
    device, inputs = rig(target, variant), random_inputs(1)
    end = device.firmware.variant.steps if target == "stm32f4" else 10

    def cycles(first, last, finish=False):
        simulator = Simulator(device.firmware)
        return simulator.run(simulator.job(inputs, Window(first, last), finish=finish)).cycles[0]

    step = cycles(0, 1)
    assert [cycles(1, 2), cycles(7, 9), cycles(end - 1, end), cycles(0, end)] == [
        step,
        2 * step,
        step,
        end * step,
    ]
    if target == "stm32f4":
        assert cycles(3, 4, finish=True) == step


@pytest.mark.parametrize("target", BOARDS)
def test_lean_and_hardened_keep_to_their_budgets(target):
    base, lean, hardened = (
        rig(target, variant, checked).run(random_inputs(1)).cycles[0]
        for variant, checked in (("base", False), ("lean", False), ("hardened", True))
    )
    assert base < lean <= 1.37 * base < hardened <= 2.235 * base


@pytest.mark.parametrize("variant", ["rand-lite", "rand", "lean", "hardened"])
def test_no_draw_makes_a_factor_zero(tmp_path, variant):
    toml = own_variant(tmp_path, f'extends = "{variant}"\nsources = ["mine.c"]', STUCK_GENERATOR)
    inputs = random_inputs(4)
    inputs.seeds[:] = as_rows(value.to_bytes(32, "little") for value in (0, curve.P, 2 * curve.P, 2**256 - 1))
    replies = SimulatedRig(build_firmware("stm32f0", toml)).run(inputs)
    assert np.array_equal(replies.outputs, curve.x25519_many(inputs.keys, inputs.points))


@pytest.mark.parametrize("target", ["msp430", "cwnano"])
def test_the_largest_variant_fits_the_smallest_chips(target):
    firmware = built(target, "hardened", True)
    free = firmware.program.symbol("__stack_top") - firmware.program.symbol("__stack_limit")
    simulator = Simulator(firmware)
    lowest = simulator.run(simulator.job(random_inputs(1))).lowest_stack[0]
    assert 500 < simulator.stack_top - lowest < free - 100


@pytest.mark.parametrize("target", BOARDS)
def test_the_manuals_example(tmp_path, target):
    files = re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    assert [name for name, _ in files] == ["split.toml", "swap_split.c"]
    for name, text in files:
        (tmp_path / name).write_text(text, encoding="utf-8")
    firmware, inputs = build_firmware(target, tmp_path / "split.toml", validate=True), random_inputs(4)
    replies = SimulatedRig(firmware).run(inputs)
    assert firmware.identity.split()[1] == "split+validate"
    assert set(replies.status) == {Status.OK}
    assert np.array_equal(replies.outputs, curve.x25519_many(inputs.keys, inputs.points))
    assert len(set(replies.cycles)) == 1
