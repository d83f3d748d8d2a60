"""The rank, the marginals and the likeliest candidates, against a list of all candidates."""

import numpy as np
import pytest
from scipy import special, stats

from ladderlab.attacks.common.chain import Chain
from ladderlab.attacks.common.words import Cut, Words

LENGTH = 18
NUMBERS = np.arange(2**LENGTH)
ALL_BITS = (NUMBERS[:, None] >> np.arange(LENGTH)[::-1] & 1).astype(bool)
ALL_SWAPS = ((NUMBERS ^ NUMBERS >> 1)[:, None] >> np.arange(LENGTH)[::-1] & 1).astype(bool)
ALLOWED = NUMBERS % 2 == 0


def evidence(seed, strength):
    """A chain with every kind of evidence, and the score of each number, worked out one by one."""
    random = np.random.default_rng(seed)
    swaps, bits = strength * random.standard_normal((2, LENGTH))
    tables = strength * random.standard_normal((3, 512))
    chain = Chain.like(ALL_BITS[ALLOWED]).with_odds(swaps, bits).plus(tables)
    scores = ALL_SWAPS @ swaps + ALL_BITS @ bits
    scores += sum(tables[index][NUMBERS >> shift & 511] for index, shift in enumerate((16, 8, 0)))
    return chain, np.where(ALLOWED, scores, -np.inf)


@pytest.mark.parametrize("strength", [0.1, 1, 30])
def test_the_rank_is_that_of_a_full_enumeration(strength):
    chain, scores = evidence(1, strength)
    order = np.argsort(-scores)
    for rank in (1, 2, 30, 1000, 50_000, 2**17):
        assert chain.log2_rank(ALL_BITS[order[rank - 1]]) == pytest.approx(np.log2(rank), abs=0.1)


def test_marginals_information_and_the_best_candidates_are_exact():
    chain, scores = evidence(2, 1)
    chances = special.softmax(scores)
    for odds, ones in zip(chain.log_odds(), (ALL_SWAPS, ALL_BITS), strict=True):
        assert special.expit(odds) == pytest.approx(chances @ ones)
    assert chain.likeliest(500) == np.argsort(-scores)[:500].tolist()
    assert chain.information(ALL_BITS[1234]) == pytest.approx(np.log2(chances[1234] * 2**17))
    assert chain.least_doubt == pytest.approx(-np.log2(chances.max()))


@pytest.mark.parametrize("of_swaps", [False, True])
def test_the_weights_of_words_rank_as_in_a_full_enumeration(of_swaps):
    tables = np.random.default_rng(4).standard_normal((2, 17))
    words = Words.like(Chain.like(ALL_BITS), Cut(16, of_swaps)).plus(tables)
    bits = ALL_SWAPS if of_swaps else ALL_BITS
    scores = tables[0][bits[:, :2].sum(axis=1)] + tables[1][bits[:, 2:].sum(axis=1)]
    for number in (5, 77_777, 200_001):
        rank = (scores > scores[number]).sum() + ((scores == scores[number]).sum() + 1) / 2
        assert words.gain(ALL_BITS[number]) == pytest.approx(17 - np.log2(rank), abs=0.05)
        assert 2 ** words.information(ALL_BITS[number]) == pytest.approx(
            special.softmax(scores)[number] * 2**18
        )


def test_no_evidence_ranks_a_key_in_the_middle_and_ties_count_half():
    examples = np.random.default_rng(3).random((64, 255)) < 0.5
    examples[:, 0], examples[:, -3:] = True, False
    prior = Chain.like(examples)
    assert (prior.free_bits, prior.information(examples[0])) == (251, pytest.approx(0, abs=1e-9))
    assert prior.log2_rank(examples[0]) == pytest.approx(250)


@pytest.mark.parametrize("wrong", [3, 40, 160])
def test_a_long_scalar_with_equally_sure_swaps_has_the_rank_of_a_hamming_ball(wrong):
    random = np.random.default_rng(wrong)
    examples = random.random((64, 391)) < 0.5
    guess = np.diff(examples[0], prepend=False)
    guess[random.permutation(391)[:wrong]] ^= True
    chain = Chain.like(examples).with_odds(np.where(guess, 0.7, -0.7), np.zeros(391))
    share = stats.binom.cdf(wrong - 1, 391, 0.5) + stats.binom.pmf(wrong, 391, 0.5) / 2
    assert chain.log2_rank(examples[0]) == pytest.approx(391 + np.log2(share), abs=2)
