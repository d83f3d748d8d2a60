"""The executed swaps, against integers on the host and against how long a branching swap takes."""

import numpy as np
import pytest

from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import VARIANTS
from ladderlab.operations.x25519.ladder import swap_bits
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.simulator import Simulator
from ladderlab.rigs.sim.swaps import executed_swaps

TARGETS = [
    "stm32f4",
    *(pytest.param(name, marks=pytest.mark.slow) for name in ("stm32f0", "xmega", "msp430")),
]


def some_inputs(runs):
    """Keys that are not clamped, and points on the curve and on its twist."""
    return Inputs(*np.random.default_rng(1).integers(0, 256, (4, runs, 32), np.uint8))


def as_text(swaps):
    return ["".join("01"[bit] for bit in row.tolist()) for row in swaps]


def variant_with(folder, extends, scalar):
    (folder / "mine.c").write_text(scalar)
    path = folder / "mine.toml"
    kind = "blinded" if extends == "hardened" else "key"
    path.write_text(
        f'extends = "{extends}"\nscalar = "{kind}"\n[parts]\nscalar = "mine.c"\nswap = "swap_branch.c"\n'
    )
    return path


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("variant", ["base", "lean", "hardened"])
def test_the_swaps_are_those_of_the_host(target, variant):
    firmware, inputs = build_firmware(target, variant), some_inputs(6)
    runs = zip(inputs.keys, inputs.points, inputs.seeds, strict=True)
    expected = [firmware.ladder.executed_swaps(*map(bytes, run)) for run in runs]
    assert as_text(executed_swaps(firmware, inputs)) == expected


def test_a_blinding_of_the_users_own_is_followed(tmp_path):
    draw = "random_bytes(factor, sizeof factor);"
    source = (VARIANTS / "scalar_blinded.c").read_text()
    assert draw in source
    firmware = build_firmware(
        "stm32f4", variant_with(tmp_path, "hardened", source.replace(draw, draw + draw))
    )
    simulator, inputs = Simulator(firmware, jobs=1), some_inputs(32)
    swaps = executed_swaps(firmware, inputs)
    for step in (5, 200):
        cycles = simulator.run(simulator.job(inputs, Window(step, step + 1), finish=False)).cycles
        assert 0 < swaps[:, step].sum() < len(inputs)
        assert np.array_equal(cycles > cycles.min(), swaps[:, step])


@pytest.mark.slow
def test_bits_that_the_scalar_part_masks_are_not_taken_for_the_swaps(tmp_path):
    def masking(name):
        head, _, tail = (VARIANTS / name).read_text().rpartition("}")
        return f"{head} l->swaps[3] ^= 0x5a; }}{tail}"

    inputs = some_inputs(2)
    plain = build_firmware("stm32f4", variant_with(tmp_path, "base", masking("scalar_plain.c")))
    assert as_text(executed_swaps(plain, inputs)) == [swap_bits(bytes(key)) for key in inputs.keys]
    blinded = build_firmware("stm32f4", variant_with(tmp_path, "hardened", masking("scalar_blinded.c")))
    with pytest.raises(InputError, match="does not spell the key"):
        executed_swaps(blinded, inputs)
