"""Claims of p are right about p of the time, for the cut into steps and for the bits."""

import numpy as np
import pytest

import ladderlab
from ladderlab.operations import x25519 as curve
from ladderlab.signal import find_steps
from support.confidence import bits_case, claims, cut_case, reliability
from support.ladders import as_bits, made_up_steps, random_key, through_a_probe


def mean_error(cases):
    """By how much the claims of a band miss its share of right ones, on average over all claims."""
    counts, claimed, right = np.array(reliability(cases)).T
    return np.average(np.abs(claimed - right), weights=counts)


def test_noise_and_a_wrong_length_get_little_confidence():
    trace = through_a_probe(made_up_steps(np.zeros(30), 400).ravel())
    noise = np.random.default_rng(0).normal(size=len(trace))
    assert find_steps(trace, step_samples=400).confidence > 0.95
    assert find_steps(trace, step_samples=800).confidence < 0.1
    assert find_steps(trace, step_samples=37).confidence < 0.1
    assert find_steps(noise, step_samples=400).confidence < 0.1


@pytest.mark.slow
def test_the_confidence_of_cuts_is_calibrated():
    cases = [case for seed in range(30) if (case := cut_case(seed))]
    assert 0.2 < np.mean([is_right for _, is_right in cases]) < 0.8
    assert mean_error(cases) < 0.2


@pytest.mark.slow
def test_the_confidence_of_bits_is_calibrated(tmp_path):
    cases = [bits_case(seed) for seed in range(24)]
    for seed, noise in enumerate([1, 12, 60]):
        key, options = random_key(seed), {"variant": "rand", "inputs": "fixed", "traces": 1, "steps": "0:48"}
        capture = ladderlab.capture(out=tmp_path / str(seed), key=key, noise=noise, seed=seed, **options)
        cases.append(claims(capture.traces[0], as_bits(curve.swap_bits(key)[:48]), window=range(48)))
    assert np.ptp([claimed for _, claimed, _ in reliability(cases)]) > 0.35
    assert mean_error(cases) < 0.12
