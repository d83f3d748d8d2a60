"""Tests of a named value on the virtual scope's board."""

import pytest

import ladderlab

pytestmark = pytest.mark.slow
OPTIONS = {"scope": "hardware", "steps": "4:8", "traces": 24, "seed": 1}


def test_a_boards_steps_are_cut_and_its_swap_leaks(attach):
    attach(variant="rand")
    result = ladderlab.tvla(variant="rand", partition="swap", **OPTIONS)
    assert (result.origin, result.leaks, result.peaks[0].function) == ("measured", True, "point_cswap")
    assert ladderlab.snr(variant="rand", **OPTIONS).max_snr > 1


def test_a_measured_capture_passes_only_with_a_control_from_the_board(attach):
    attach(variant="hardened")
    capture = ladderlab.capture(out="c", variant="hardened", inputs="fixed", **OPTIONS)
    assert "there is no control" in ladderlab.tvla(capture, partition="swap").verdict
    result = ladderlab.tvla(capture, partition="swap", scope="hardware")
    assert (result.outcome, result.control.leaks) == ("nothing found", True)
