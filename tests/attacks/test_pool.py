"""The pooled test of several attempts, against simulated guessers and on a planted leak."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import ladderlab
from ladderlab.assessments.key_recovery.further import Allowance
from ladderlab.assessments.key_recovery.judge import Judge
from ladderlab.assessments.key_recovery.pool import Pool
from ladderlab.assessments.key_recovery.score import LEAK_LEVEL, Tally
from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.campaign.workers import Workers

SHAPES = {"open polarity": (253, False, 1), "short": (32, True, 1), "outside code": (250, False, 10)}


def enough(bits, known, readings):
    pool = Pool()
    while not pool.is_enough:
        pool = pool.plus(Tally(0, bits, known, readings))
    return pool


def share_called_a_leak(pool, share, trials):
    """Of simulated attackers who get each bit right with this probability, in one reading of each attempt."""
    (_, bits, known, readings), count = pool.tallies[0], len(pool.tallies)
    odds = [share] + [0.5] * (readings - 1)
    right = np.random.default_rng(1).binomial(bits, odds, (trials, count, readings))
    right = right[..., 0] if known else np.maximum(right, bits - right).max(axis=2)
    # The p-value depends on the total alone, so one pool stands for all that have its total.
    _, firsts, times = np.unique(right.sum(axis=1), return_index=True, return_counts=True)
    pools = (Pool(tuple(Tally(each, bits, known, readings) for each in right[at])) for at in firsts)
    return np.average([each.p_value < LEAK_LEVEL for each in pools], weights=times)


@pytest.mark.parametrize("shape", SHAPES)
def test_guessing_is_seldom_called_a_leak_and_the_covered_share_mostly_is(shape):
    pool = enough(*SHAPES[shape])
    assert 0.57 < pool.smallest_share <= 0.6
    assert 0.0003 < share_called_a_leak(pool, 0.5, 200_000) < 0.0012
    assert (
        0.79
        < share_called_a_leak(pool, pool.smallest_share, 20_000)
        < (0.82 if SHAPES[shape][2] == 1 else 0.9)
    )


def test_the_p_value_is_scipys_for_known_polarities_and_that_of_all_cases_for_open_ones():
    known = Pool((Tally(20, 32), Tally(23, 30)))
    assert known.p_value == pytest.approx(stats.binomtest(43, 62).pvalue)
    totals = [
        sum(max(sum(part), len(part) - sum(part)) for part in (bits[:5], bits[5:]))
        for bits in product((0, 1), repeat=11)
    ]
    unknown = Pool((Tally(1, 5, False), Tally(5, 6, False)))
    assert (unknown.right, unknown.p_value) == (9, pytest.approx(np.mean(np.array(totals) >= 9)))


def test_too_few_bits_cover_nothing():
    assert Pool().smallest_share is Pool((Tally(10, 10),)).smallest_share is None


def pooled(tmp_path, guess, *, records=True, samples=10**6, **options):
    options = {"variant": "rand", "inputs": "fixed", "traces": 1, "seed": 2, "jobs": 1} | options
    capture = ladderlab.capture(out=tmp_path / "capture", **options)
    judge = Judge(Attack("planted", "", guess), allowance=Allowance(samples, Workers(1) if records else None))
    return judge.run(capture), judge.with_control(capture, lambda: None)


def by_one_sample(view):
    """Reads the swap's mask from one sample, so that the noise sets how often it is right."""
    rows = view.rows()
    evidence = np.arange(view.steps.length) == 38
    return Guess(rows[:, 38] - np.median(rows[:, 38]), evidence=evidence * 1.0, evidence_label="weight")


def test_a_weak_leak_that_one_trace_hides_is_called_a_leak(tmp_path):
    once, result = pooled(tmp_path, by_one_sample, samples=10**7, steps="0:64", noise=22)
    assert (once.outcome, result.outcome) == ("inconclusive", "leaks")
    assert 0.58 <= result.bits_right <= 0.62
    assert result.covered.smallest_effect <= 0.6 < once.covered.smallest_effect
    assert (result.attempts, result.traces, result.covered.varied) == (7, 7, ("key", "seed"))
    assert result.evidence[0].caller == "variants/swap_mask.c:6"


def test_the_bits_that_every_run_has_do_not_add_up_to_a_leak(tmp_path):
    _, result = pooled(tmp_path, lambda _: Guess(np.ones(3)), samples=70_000, variant="hardened", steps="0:3")
    assert (result.outcome, result.attempts, result.bits_scored) == ("inconclusive", 9, 9)


@pytest.mark.parametrize(("variant", "attempts"), [("hardened", 3), ("rand", 1)])
def test_a_capture_gives_further_attempts_only_if_its_traces_have_bits_of_their_own(
    tmp_path, variant, attempts
):
    luck = Guess(np.random.default_rng(0).standard_normal(24))
    _, result = pooled(tmp_path, lambda _: luck, records=False, variant=variant, steps="4:28", traces=3)
    assert (result.attempts, result.bits_scored) == (attempts, 24 * attempts)
    assert result.covered.smallest_effect > 0.7
    assert result.reason.partition("). ")[0].endswith(result.covered.phrase[:-1])
