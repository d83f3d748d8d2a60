"""Our generator in outside code, on the virtual board."""

import pytest

import ladderlab
from support.boards import FaultyScope
from support.generator import DRAWS, MASKED, built, t_test


@pytest.mark.slow
def test_a_board_draws_the_same_bytes(tmp_path, scopes):
    firmware = built(tmp_path, DRAWS, args="out:9,secret:4", DRAWS=40, DATA=1)
    scopes.append(FaultyScope(firmware))
    simulated, measured = (
        ladderlab.run(firmware=firmware, key="01020304", seed=1, frozen_rng=True, scope=scope)
        for scope in ("sim", "hardware")
    )
    assert (measured.output, measured.generator_cycles) == (simulated.output, simulated.generator_cycles)


@pytest.mark.slow
def test_a_board_shows_the_leak_beside_it_and_no_line_of_it(tmp_path, scopes):
    planted = built(tmp_path, MASKED, AFTER='__asm__ volatile("movs r1, r5" ::: "r1", "cc")')
    scopes.append(FaultyScope(planted))
    result = t_test(planted, scope="hardware", traces=200)
    assert (result.origin, {peak.function for peak in result.peaks}) == ("measured", {"refresh"})
