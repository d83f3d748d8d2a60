"""Finding and aligning steps, on made-up traces whose true positions are known."""

from dataclasses import replace

import numpy as np
import pytest

from ladderlab.attacks.common.view import View
from ladderlab.core.errors import InputError
from ladderlab.operations.x25519 import X25519
from ladderlab.signal.segment import locate_steps
from support.ladders import (
    alternating_steps,
    between_other_code,
    made_up_steps,
    through_a_probe,
    with_pauses,
    with_slips,
)

GAIN = 40


def steps_of(length, count=60, seed=0):
    return made_up_steps(np.zeros(count), length, seed)


def noise_left(steps, trace):
    """1 if the rows line up; 3 or more if they are one sample off."""
    return steps.residuals(steps.cut(trace)).std() / GAIN


@pytest.mark.parametrize("seed", range(4))
def test_any_length_is_found_whatever_the_gain_offset_and_drift(seed):
    random = np.random.default_rng(seed)
    length, count = int(random.integers(200, 3000)), int(random.integers(8, 80))
    gain, offset = random.choice([-1, 1]) * random.uniform(5, 200), random.uniform(-9000, 9000)
    steps = locate_steps(through_a_probe(steps_of(length, count, seed).ravel(), gain, offset, 1, seed))
    assert steps.starts.tolist() == list(range(0, length * count, length))


@pytest.mark.parametrize(("before", "after"), [(7777, 9000), (0, 20000), (30000, 0)])
def test_the_ladder_is_found_between_other_code(before, after):
    steps = locate_steps(through_a_probe(between_other_code(steps_of(1500).ravel(), 1, before, after)))
    assert (len(steps), steps.length) == (60, 1500)
    assert before - 100 <= steps.starts[0] <= before


@pytest.mark.parametrize("hint", [{}, {"count": 60}, {"step_samples": 1500}])
def test_samples_that_slip_inside_steps_are_lined_up(hint):
    slipped, starts = with_slips(steps_of(1500), 2, 6)
    trace = through_a_probe(slipped, drift=1)
    steps = locate_steps(trace, **hint)
    assert np.abs(steps.starts - starts).max() <= 8
    assert noise_left(steps, trace) < 1.15


def test_steps_of_two_lengths_are_followed():
    rows, random = steps_of(1500), np.random.default_rng(3)
    parts = [row if long else row[130:] for row, long in zip(rows, random.random(60) < 0.5, strict=True)]
    steps = locate_steps(through_a_probe(np.concatenate([*parts, np.zeros(3000)])), count=60)
    ends = np.cumsum([len(part) for part in parts])
    assert np.ptp(steps.starts - ends) <= 1


@pytest.mark.parametrize("slips", [0, 5])
def test_another_trace_is_cut_onto_the_same_columns(slips):
    rows = steps_of(1500, 70)
    steps = locate_steps(through_a_probe(with_slips(rows[:60], 0, slips)[0]))
    other = through_a_probe(with_slips(rows[60:], 1, slips)[0], gain=3 * GAIN, offset=-2000)
    assert noise_left(steps.follow(other, 10), other) < 1.15


def test_an_attack_expects_the_plain_ladders_steps_even_of_a_longer_one():
    trace, longer = through_a_probe(alternating_steps()), replace(X25519.ladder, steps=400)
    view = View(lambda index, part: trace[part], 1, len(trace), X25519, longer)
    assert (view.steps.length, locate_steps(trace).length) == (200, 400)


def test_samples_left_out_have_no_influence():
    trace = through_a_probe(steps_of(500).ravel())
    steps, keep = locate_steps(trace), np.arange(500) >= 100
    rows = steps.cut(trace)
    before = steps.residuals(rows, keep)
    rows[::2, :100] += 5000
    np.testing.assert_array_equal(steps.residuals(rows, keep), before)
    assert not before[:, :100].any()


@pytest.mark.parametrize(
    ("trace", "hint", "message"),
    [
        (np.random.default_rng(0).normal(0, 99, 100_000), {}, "give `step_samples`"),
        (np.arange(5), {}, "give `step_samples`"),
        (np.zeros(1000), {}, "flat"),
        (np.arange(1000), {"step_samples": 2000}, "1,000 samples"),
        (np.arange(100_000), {"step_samples": 4}, "more than 4,096 steps"),
    ],
)
def test_a_trace_without_steps_is_refused(trace, hint, message):
    with pytest.raises(InputError, match=message):
        locate_steps(trace.astype(np.int16), **hint)


@pytest.mark.parametrize("hint", [{"expected_steps": 64}, {"count": 64}])
def test_steps_are_found_under_a_slower_rhythm(hint):
    paused, starts = with_pauses(steps_of(1500, 64), 0, 0.4, every=8)
    trace = through_a_probe(paused)
    steps = locate_steps(trace, **hint)
    assert np.abs(steps.starts - starts)[1:].max() <= 100
    assert noise_left(steps, trace) < 1.4
    assert noise_left(steps.follow(trace), trace) < 1.4
