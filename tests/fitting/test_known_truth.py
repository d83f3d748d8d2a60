"""The fit finds a model that is known, and scores it as a direct computation does."""

import doctest
import tomllib

import numpy as np
import pytest
from scipy.signal import lfilter

import ladderlab
from ladderlab.api import fit as public
from ladderlab.firmware.catalog import load_target
from ladderlab.firmware.leakage import MAX_SAMPLE, Leakage, Term, largest_sample
from ladderlab.firmware.leakage_text import leakage_toml
from ladderlab.rigs.sim.fitting import fit_counts
from support.synthetic_board import CORRELATION, DECAY, RESPONSE, TERMS, board

WAITS = {"load": 1, "store": 2}


@pytest.fixture(scope="module")
def made():
    return board(runs=200, waits=WAITS, gain=-3, phases=4, peak=2)


@pytest.fixture(scope="module")
def fit(made):
    return ladderlab.fit_leakage(made.samples, made.words(), made.predicted)


def test_the_example_runs():
    failed, attempted = doctest.testmod(public)
    assert (failed, attempted > 0) == (0, True)


def test_every_number_of_the_model_is_found(made, fit):
    assert (made.misplaced(fit), fit.phase) == (0, 2)
    assert [term[:2] for term in sorted(fit.terms)] == [term[:2] for term in TERMS]
    assert [term.weight for term in sorted(fit.terms)] == pytest.approx([-3 * w for *_, w in TERMS], rel=0.03)
    assert fit.response == pytest.approx(RESPONSE + [0] * 19, abs=0.015)
    assert (fit.noise, fit.pulse_decay) == pytest.approx((3 * 2, DECAY), rel=0.05)
    assert fit.noise_correlation == pytest.approx(CORRELATION, abs=0.05)
    assert fit.explained > 0.98


@pytest.mark.parametrize(
    "case",
    [
        {"delay": 450},
        {"delay": -150, "waits": WAITS},
        {"waits": {"idle": -1}},
        {"waits": {"idle": 2}},
        {"gain": 1e-20},
        {"gain": 1e20},
        {"noise": 0},
        {"slots": 2000, "waits": WAITS, "runs": 60},
    ],
    ids=str,
)
def test_at_most_one_slot_in_a_thousand_is_misplaced(case):
    made = board(**case)
    fit = fit_counts(made.samples, made.counts, made.predicted + 70_000)
    assert made.misplaced(fit) <= 0.001
    assert fit.explained > 0.95
    assert np.diff(fit.cycles).min() >= 0


def test_slots_may_start_far_into_the_samples_if_their_cycles_say_so():
    made = board(delay=1500)
    assert made.misplaced(fit_counts(made.samples, made.counts, made.predicted + 1450)) == 0


def test_many_runs_make_up_for_a_faint_signal():
    made = board(runs=3000, slots=200, noise=45, waits=WAITS)
    assert made.misplaced(fit_counts(made.samples, made.counts, made.predicted)) < 0.15


def test_the_score_of_a_partial_model_is_that_of_a_direct_computation(made):
    counts = {name: made.counts[name] for name in ("store_ones", "result_low_ones")}
    fit = fit_counts(made.samples, counts, made.true, realign=False, first_scored_cycle=100)
    level = np.zeros(made.samples.shape[:2])
    for name, offset, weight in fit.terms:
        level[:, made.true + offset] += weight * counts[name]

    def varying(table):
        table = table[:, 100 : made.true[-1] + 1]
        return table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()

    samples, prediction = made.samples[:, :, 2], lfilter(fit.response, 1, level)
    first, second = (varying((samples - prediction)[runs]) for runs in (slice(100), slice(100, None)))
    total = varying(samples[100:]).var()
    noise = second[:, np.argsort(first.var(axis=0))[: first.shape[1] // 10]].var()
    assert 0.4 < fit.explained < 0.8
    assert fit.explained == pytest.approx((total - second.var()) / (total - noise), abs=0.005)


def test_the_second_half_of_the_runs_only_scores(made, fit):
    spoilt = np.concatenate([made.samples[:100], made.samples[:99:-1]])
    other = fit_counts(spoilt, made.counts, made.predicted)
    assert (other.terms, other.response, other.explained) == (fit.terms, fit.response, 0)
    assert np.array_equal(other.cycles, fit.cycles)


@pytest.mark.parametrize("runs", [20, 1000])
def test_mere_noise_explains_nothing(runs):
    made = board(runs=runs, slots=100)
    noise = np.random.default_rng(2).normal(size=made.samples.shape)
    assert fit_counts(noise, made.counts, made.predicted).explained == 0


def test_a_few_wild_runs_do_not_rule_the_fit():
    made = board(waits=WAITS)
    made.samples[:3] += np.random.default_rng(2).normal(0, 300, made.samples[:3].shape)
    assert fit_counts(made.samples, made.counts, made.predicted).explained > 0.95


def test_other_weights_are_scored_with_a_gain_or_a_response_of_their_own(fit):
    early = [Term(name, offset - 1, 7 * weight) for name, offset, weight in TERMS]
    assert (fit.share_of(early, RESPONSE), fit.share_of(early)) == pytest.approx((1, 1), abs=0.02)
    assert fit.share_of(TERMS, [1]) == pytest.approx(1 / np.sum(np.square(RESPONSE)), abs=0.03)
    assert fit.share_of([Term("register_flips", 0, 1)]) == fit.share_of([]) == 0
    with pytest.raises(ladderlab.InputError, match="no counts for cell_flips"):
        fit.share_of([Term("cell_flips", 0, 1)])


def test_the_fit_becomes_a_file_that_fills_the_range_and_keeps_the_ratios(fit):
    like = load_target("stm32f4").leakage
    model = fit.to_leakage(like, 'a "board"\nof C:\\mine')
    text = leakage_toml(model, "First line.\n[second] \x00line")
    assert text.startswith("# First line.\n# [second] ?line\n")
    assert Leakage.parse(tomllib.loads(text), "the file") == model

    analogue, levels = model.analogue, [level.value for _, level in model.levels]
    each_noise = [term.weight * analogue.gain.value / analogue.noise.value for term in model.terms]
    assert each_noise == pytest.approx([weight / 2 for *_, weight in TERMS], rel=0.06)
    assert 0.8 * MAX_SAMPLE < largest_sample(levels, model.terms, analogue.taps) < MAX_SAMPLE
    shared = [term for term in like.terms if term.name in ("result_low_ones", "register_flips")]
    assert levels[0] / fit.signal_of(model.terms) == pytest.approx(
        like.levels.alu.value / fit.signal_of(shared), rel=0.01
    )
    assert model.levels.alu.source.startswith("assumed")
