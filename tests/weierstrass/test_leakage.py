"""The tests of named values, and the t-test of the key, give the same pattern as on X25519."""

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.named.labels import RandomKeys
from ladderlab.assessments.named.values import KeyByte
from ladderlab.campaign.plan import Plan
from ladderlab.core.errors import InputError
from support.named import hardened_with

QUICK = {"curve": "p160", "seed": 1, "jobs": 1, "model": "classic"}


@pytest.mark.parametrize("index", [0, 7, 19])
def test_a_key_byte_counts_from_the_least_significant_and_gives_even_groups(index):
    firmware = ladderlab.build(curve="p160")
    value = KeyByte(index).within(firmware.operation)
    inputs, _ = RandomKeys(Plan(seed=1, operation=firmware.operation)).inputs(0, 1000)
    values = value.of(firmware, inputs, None)[:, 0]
    assert values.tolist() == [int.from_bytes(key) >> 8 * index & 255 for key in inputs.keys]
    assert 0.4 < np.mean(value.groups(values)) < 0.6


@pytest.mark.parametrize(("index", "why"), [(20, "same in all random keys"), (31, "from 0 to 20")])
def test_a_byte_that_sorts_nothing_is_refused(index, why):
    with pytest.raises(InputError, match=why):
        ladderlab.tvla(partition=f"key-byte:{index}", **QUICK)


@pytest.mark.slow
def test_a_key_byte_shows_where_lean_loads_it():
    options = {"variant": "lean", "cycles": "0:8000", "traces": 4000, **QUICK}
    for found in (ladderlab.tvla, ladderlab.snr):
        assert found(partition="key-byte:5", **options).peaks[0].file.endswith("scalar_masked.c")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "outcome"),
    [("base", "leaks"), ("indexed", "leaks"), ("lean", "nothing found"), ("hardened", "nothing found")],
)
def test_only_the_swap_in_shares_is_hidden(variant, outcome):
    result = ladderlab.tvla(variant=variant, partition="swap", steps="8:16", traces=256, **QUICK)
    assert result.outcome == outcome


@pytest.mark.slow
def test_a_planted_leak_of_the_swap_is_found(tmp_path):
    variant = hardened_with(tmp_path, "spy = -SWAP_BIT;")
    result = ladderlab.tvla(variant=variant, partition="swap", steps="8:16", traces=256, **QUICK)
    assert result.peaks[0].file.endswith("planted.c")


@pytest.mark.slow
def test_the_set_up_shows_the_key_only_where_lean_loads_it():
    options = {"inputs": "fixed-vs-random-key", "cycles": "0:24000", "validate": True, **QUICK}
    lean = ladderlab.tvla(variant="lean", traces=10_000, **options)
    assert {peak.file for peak in lean.peaks} == {"variants/weierstrass/scalar_masked.c"}
    assert "fold" not in {peak.function for peak in lean.peaks}
    assert ladderlab.tvla(variant="hardened", traces=50_000, **options).outcome == "nothing found"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "curve"), [("stm32f4", "p256"), ("stm32f0", "p192"), ("xmega", "p160"), ("msp430", "p224")]
)
@pytest.mark.parametrize("variant", ["lean", "hardened"])
def test_the_shares_take_constant_time(variant, target, curve):
    result = ladderlab.timing(target=target, curve=curve, variant=variant, validate=True, runs=16, jobs=1)
    assert result.outcome == "nothing found"
