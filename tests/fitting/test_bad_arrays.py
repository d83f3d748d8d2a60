"""What `fit_leakage` refuses, and the forms of good input that it takes."""

import numpy as np
import pytest

import ladderlab
from ladderlab.firmware.catalog import load_target
from ladderlab.rigs.sim.fitting.inputs import set_bits
from support.synthetic_board import board

MADE = board(runs=40, slots=60)
WORDS = MADE.words()["store_ones"]
GOOD = {"samples": MADE.samples, "buses": {"mine": WORDS}, "cycles": MADE.predicted}


def with_value(array, value):
    changed = array.astype(float)
    changed[3, 5] = value
    return changed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"samples": MADE.samples[0, :, 0]}, "runs x cycles x phases"),
        ({"samples": MADE.samples[:19]}, "at least 20 runs"),
        ({"samples": MADE.samples[:, :31]}, "at least 32 cycles"),
        ({"samples": with_value(MADE.samples, np.nan)}, r"NaN or infinity, first at \[3, 5, 0\]"),
        ({"samples": np.ones_like(MADE.samples)}, "are the same"),
        ({"samples": np.broadcast_to(np.int8(0), (40, 100_001))}, "100,000 at most"),
        ({"samples": np.broadcast_to(np.int8(0), (10**6, 1000))}, "too large"),
        ({"samples": np.zeros((50, 90_000), np.int8), "buses": dict.fromkeys(range(64), WORDS)}, "too large"),
        ({"buses": {}}, "at least one name"),
        ({"buses": WORDS}, "at least one name"),
        ({"buses": {"mine": WORDS.T}}, r"'mine'.*\(60, 40\).*40 runs.*60 slots"),
        ({"buses": {"mine": with_value(WORDS, np.inf)}}, "'mine'.*NaN or infinity"),
        ({"buses": {"mine": with_value(WORDS, 0.5)}}, "fractions"),
        ({"buses": {"mine": with_value(WORDS, 2**32)}}, "32-bit words"),
        ({"buses": {"mine": WORDS.astype(str)}}, "real numbers"),
        ({"buses": {"mine": np.ones_like(WORDS)}}, "no bus varies"),
        ({"buses": {str(name): WORDS for name in range(65)}}, "64 at most"),
        ({"cycles": MADE.predicted[::-1].astype(np.uint16)}, "order of execution"),
        ({"cycles": MADE.predicted / 2}, "whole numbers"),
        ({"cycles": MADE.predicted * 10**9}, "100,000 at most"),
        ({"cycles": MADE.predicted[:-1]}, "59 slots"),
        ({"first_scored_cycle": 1000}, "first_scored_cycle"),
        ({"first_scored_cycle": -1}, "first_scored_cycle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_by_its_cause(change, cause):
    with pytest.raises(ladderlab.InputError, match=cause):
        ladderlab.fit_leakage(**GOOD | change)


def test_lists_signed_words_and_a_table_without_phases_give_the_same_fit():
    before = MADE.samples.copy()
    fit = ladderlab.fit_leakage(**GOOD)
    plain = (
        MADE.samples[:, :, 0].tolist(),
        {"mine": np.asfortranarray(WORDS.view(np.int32))},
        list(range(60)),
    )
    assert ladderlab.fit_leakage(*plain, first_scored_cycle=np.array(0)).explained == fit.explained > 0.2
    assert np.array_equal(MADE.samples, before)


def test_set_bits_are_counted_as_python_counts_them():
    words = np.random.default_rng(1).integers(-(2**31), 2**32, (5, 50))
    assert set_bits("bus", words).tolist() == [
        [(word % 2**32).bit_count() for word in row] for row in words.tolist()
    ]


def test_a_bus_that_the_simulator_lacks_cannot_become_its_model():
    with pytest.raises(ladderlab.InputError, match="no term named mine"):
        ladderlab.fit_leakage(**GOOD).to_leakage(load_target("stm32f4").leakage, "a test")
