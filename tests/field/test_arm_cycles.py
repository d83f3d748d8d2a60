"""The cycles of a whole X25519 on the Arm targets. A change to the ladder or the compiler moves them."""

import pytest

from ladderlab.campaign.checks import check_whole_runs
from ladderlab.campaign.plan import Plan
from ladderlab.firmware.build import build_firmware
from ladderlab.rigs.sim.rig import SimulatedRig


def cycles(target, variant="base", *, timing=None, **options):
    inputs, _ = Plan("fixed-vs-random-key", seed=1).inputs(0, 8)
    rig = SimulatedRig(build_firmware(target, variant, **options), timing=timing, jobs=1)
    (count,) = set(check_whole_runs(rig, inputs).cycles.tolist())
    return count


@pytest.mark.parametrize(
    ("target", "field", "timing", "reached", "budget"),
    [
        ("stm32f4", "fast", "m4", 626_164, 650_000),
        ("stm32f4", "mul-only", "m4", 703_878, 1_658_083),  # De Santis and Sigl
        ("stm32f4", "fused", "m4", 451_235, 548_873),  # Lenngren
        ("stm32f0", "fast", "m0", 2_848_840, 3_589_850),  # Düll et al.
        ("stm32f0", "fast", "m0+", 2_835_755, 3_229_950),  # Pornin
    ],
)
def test_base(target, field, timing, reached, budget):
    assert cycles(target, field=field, timing=timing) == reached <= budget


@pytest.mark.slow
def test_rand_costs_no_larger_share_on_the_fused_field_than_on_the_default():
    (base, rand), (fused_base, fused_rand) = (
        [cycles("stm32f4", variant, field=field) for variant in ("base", "rand")]
        for field in ("fast", "fused")
    )
    assert fused_rand - fused_base == 38_010 < rand - base
    assert fused_rand / fused_base < rand / base
    assert cycles("cwlitearm", field="fused") == fused_base


@pytest.mark.parametrize(("kit", "parent"), [("cwlitearm", "stm32f4"), ("cwnano", "stm32f0")])
@pytest.mark.parametrize(("variant", "validate"), [("base", False), ("hardened", True)])
def test_a_kit_holds_every_variant_and_runs_it_like_its_parent(kit, parent, variant, validate):
    assert cycles(kit, variant, validate=validate) == cycles(parent, variant, validate=validate)
