"""The models of key bytes, on made-up samples whose information is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from ladderlab.attacks.common.chain import Chain
from ladderlab.attacks.common.words import Cut, Words
from ladderlab.attacks.profiling.stretch import Stretch, entries_by_subject, find_bytes, find_masked_bytes

VIEW = SimpleNamespace(samples_per_cycle=1)


class Runs:
    """Runs on keys of 32 bits, of which each `group` shares one."""

    def __init__(self, random, count, group=1):
        self.view, self.key_bits = VIEW, np.repeat(random.random((count // group, 32)) < 0.5, group, axis=0)
        self.secrets = {"key": self.key_bits}

    def __len__(self):
        return len(self.key_bits)


def weights(bits, width=8):
    return bits.reshape(len(bits), -1, width).sum(axis=2)


def learnt(leak):
    """A stretch, a function that gives samples, and 64 fresh keys. `leak` maps bits and masks to values."""
    random = np.random.default_rng(0)

    def samples(bits, masks=None):
        values = leak(bits, random.random(bits.shape) < 0.5 if masks is None else masks)
        traces = random.normal(0, 20, (len(bits), 200))
        traces[:, 10 : 10 + 20 * values.shape[1] : 20] += 100 * values
        return traces.astype(np.int16)

    runs, one_seed, fresh = Runs(random, 2048), Runs(random, 512), Runs(random, 2048, 8)
    found = find_bytes(traces := samples(runs.key_bits), runs)
    masked = find_masked_bytes(
        samples(one_seed.key_bits, np.tile(random.random(32) < 0.5, (512, 1))), one_seed, found[0]
    )
    stretch = Stretch.of("", traces, runs, found, masked)
    stretch = stretch.fitted(traces[:, stretch.samples], entries_by_subject(runs))
    stretch = stretch.calibrated(samples(fresh.key_bits)[:, stretch.samples], entries_by_subject(fresh), 8)
    return stretch, samples, Runs(random, 64).key_bits


def told(leak, traces, cut=None):
    """The mean information about a key in so many traces."""
    stretch, samples, keys = learnt(leak)
    prior, total = Words.like(Chain.like(keys), cut) if cut else Chain.like(keys), 0
    for key in keys:
        features = stretch.features(samples(np.tile(key, (traces, 1)))[:, stretch.samples]).mean(axis=0)
        total += prior.plus(stretch.tables(cut or "key", len(prior.tables), features, traces)).information(
            key
        )
    return total / len(keys)


def test_the_weights_of_bytes_tell_nearly_their_entropy():
    entropy = 4 * stats.binom.entropy(8, 0.5) / np.log(2)
    assert entropy - 1.5 < told(lambda bits, masks: weights(bits), 1) < entropy + 0.5


def test_a_word_tells_more_than_its_bytes_and_many_traces_do_not_make_those_too_sure():
    def leak(bits, masks):
        return weights(bits, 32)

    assert 0 < told(leak, 100) < 1.5
    assert told(leak, 100, Cut(32, of_swaps=False)) == pytest.approx(
        stats.binom.entropy(32, 0.5) / np.log(2), abs=0.5
    )


def test_a_key_in_two_shares_shows_in_products_and_that_adds_over_traces():
    def leak(bits, masks):
        return np.hstack([weights(masks), weights(bits ^ masks)])

    assert 0.1 < told(leak, 1) < 1 < 4 < told(leak, 100)
