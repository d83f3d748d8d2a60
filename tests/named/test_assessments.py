"""The assessments `swap` and `bivariate` of a check."""

import pytest

from ladderlab.assessments.effort import effort_for
from ladderlab.assessments.named.assessment import ExecutedSwap, SwapInPairs
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from support.named import hardened_with
from support.zoo import flawed

pytestmark = pytest.mark.slow


def assess(assessment, variant, traces):
    base = Setup.choose({"variant": variant, "model": "classic", "seed": 1})
    return assessment.run(assessment.setup_at(base, effort_for(base, quick=True, traces=traces)), Workers(1))


def test_hardened_passes_pooled_and_step_by_step():
    result = assess(ExecutedSwap(), "hardened", 96)
    assert result.outcome == "nothing found"
    assert result.covered.window.startswith("steps 0:391, pooled, and one by one 38")
    assert result.covered.phrase in result.reason


def test_a_leak_in_one_step_is_placed_in_that_step(tmp_path):
    result = assess(ExecutedSwap(), hardened_with(tmp_path, "if (l->step == 200) spy = -SWAP_BIT;"), 96)
    first = result.places[0]
    assert (result.outcome, first.place.file.endswith("planted.c")) == ("leaks", True)
    assert ("in step 200" in first.text, "--steps 200:201" in result.command) == (True, True)
    assert first.cause.term is not None
    assert (result.detail.endswith(", step 200"), len(result.plots)) == (True, 1)


def test_a_cell_shows_the_largest_t_and_its_plot_where_one_step_decides():
    base = Setup.choose({"variant": "base", "seed": 493542828})
    swap = ExecutedSwap()
    result = swap.run(swap.setup_at(base, effort_for(base, quick=True, traces=None)), Workers(1))
    alone, pooled = (plot.max_t for _, plot in result.plots)
    assert ("--steps 1:2" in result.command, alone < pooled) == (True, True)
    assert result.detail == f"|t| = {pooled:,.1f}"


def test_a_cell_says_that_two_shares_in_one_word_leak_at_order_2_only(tmp_path):
    # `spy` clears the buses between the shares, which would otherwise meet there and leak at order 1.
    both = """static volatile union { uint32_t word; uint8_t bytes[4]; } both;
    for (int row = 0; row < 2; row++) { both.bytes[row] = (uint8_t)-(SHARE(row) >> 31); spy = 0; spy = spy; }
    (void)both.word; spy = spy; both.word = 0;"""
    result = assess(ExecutedSwap(), hardened_with(tmp_path, both), 96)
    assert (result.outcome, result.detail.endswith(", order 2")) == ("leaks", True)


def test_pairs_find_both_halves_of_a_split_swap():
    result = assess(SwapInPairs(), flawed("split"), 4)
    first, second = (sighting.place for sighting in result.places[:2])
    assert (result.outcome, first.file.endswith("swap_split.c")) == ("leaks", True)
    assert (second.file, second.line != first.line) == (first.file, True)
    assert "order" not in result.detail


def test_the_cell_of_the_pairs_says_when_its_t_is_that_of_single_samples():
    assert assess(SwapInPairs(), "base", 4).detail.endswith(", order 1")
