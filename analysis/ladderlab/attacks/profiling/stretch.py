"""Finds and models the bytes that show in one stretch of the run, such as its set-up."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ladderlab.attacks.common.chain import entries_of
from ladderlab.attacks.common.words import CUTS, Cut
from ladderlab.attacks.profiling.byte_model import BYTE_TERMS, WEIGHTS, ByteModel
from ladderlab.attacks.profiling.runs import Runs, Samples, Secret
from ladderlab.attacks.profiling.scan import (
    BLOCK_SAMPLES,
    as_sigmas,
    chance_limit,
    points_of_interest,
    unit_columns,
)
from ladderlab.attacks.profiling.trial import Trial
from ladderlab.core.arrays import Doubles, Floats, Indices, Mask
from ladderlab.signal.lineup import Lineup

Subject = Secret | Cut
"""What has a table for each of its parts: a secret's bytes, or the words of the key."""
Byte = tuple[Subject, int]
"""A byte or a word, by its place from the highest."""
Hits = dict[Byte, list[tuple[int, float]]]
"""For each byte, the samples that follow it, each with its strength in standard deviations of chance."""

_REACH_CYCLES = 2
"""A byte's model also reads this many cycles on each side of a sample that leaks."""
_MOST_FEATURES, _RUNS_PER_FEATURE = 96, 16
"""It reads at most this many samples, and has at least 16 runs to learn the weight of each."""
_MOST_PAIRS = 4
"""It also reads at most this many products of two samples, which show a byte that is held in two shares."""


def entries_by_secret(runs: Runs) -> dict[Subject, Indices]:
    """The table entry of each run and byte."""
    return {secret: entries_of(bits) for secret, bits in runs.secrets.items()}


def entries_by_subject(runs: Runs) -> dict[Subject, Indices]:
    """The same, and the weight of each word of the key."""
    return entries_by_secret(runs) | {cut: cut.weights(runs.key_bits) for cut in CUTS}


def _of_words(by_byte: Hits, length: int) -> Hits:
    """A word of a key of `length` bits is sought in the samples of its bytes."""
    words = Hits()
    for (subject, at), hits in by_byte.items():
        for cut in CUTS if subject == "key" else ():
            index = (8 * at - -length % 8 + -length % cut.width) // cut.width
            words.setdefault((cut, index), []).extend(hits)
    return words


def _scan(traces: Samples, labels: Floats, names: list[Byte]) -> tuple[Hits, float]:
    """The samples that follow each column of `labels`, and the least correlation that counts as following."""
    units, hits = unit_columns(labels).T, Hits()
    least = float(np.tanh(chance_limit(len(names) * traces.shape[1]) / np.sqrt(len(traces) - 3)))
    width = max(1, BLOCK_SAMPLES // max(len(traces), len(names)))
    for start in range(0, traces.shape[1], width):
        correlations = np.abs(units @ unit_columns(traces[:, start : start + width]))
        found = np.divmod(np.flatnonzero(correlations > least), correlations.shape[1])
        for label, column, sigmas in zip(*found, as_sigmas(correlations[found], len(traces)), strict=True):
            hits.setdefault(names[label], []).append((start + int(column), float(sigmas)))
    return hits, least


def find_bytes(traces: Samples, runs: Runs) -> tuple[Hits, float]:
    """The samples that follow the weight of a byte or of its swap bits, and the least such correlation."""
    entries = entries_by_secret(runs)
    names = [(secret, at) for secret, each in entries.items() for at in range(each.shape[1]) for _ in "ab"]
    return _scan(traces, WEIGHTS[np.hstack(list(entries.values()))].reshape(len(runs), -1), names)


def find_masked_bytes(traces: Samples, one_seed: Runs, plain: Hits) -> dict[Byte, int]:
    """For each byte of the key, the sample that follows its bits best under one seed, and only so."""
    bits = np.pad(one_seed.key_bits, ((0, 0), (-one_seed.key_bits.shape[1] % 8, 0)))
    hits, _ = _scan(traces, bits.astype(np.float32), [("key", at // 8) for at in range(bits.shape[1])])
    found = {}
    for byte, columns in hits.items():
        known, strength = {column for column, _ in plain.get(byte, ())}, dict[int, float]()
        for column, sigmas in columns:
            strength[column] = strength.get(column, 0) + sigmas**2 * (column not in known)
        if any(strength.values()):
            found[byte] = max(strength, key=strength.__getitem__)
    return found


def find_partners(traces: Samples, runs: Runs, masked: Mapping[Byte, int]) -> Hits:
    """The samples whose product with a byte's `masked` sample follows the byte's weight."""
    if not masked:
        return {}
    weights = WEIGHTS[entries_of(runs.key_bits)[:, [at for _, at in masked]], 0]
    labels = unit_columns(weights) * unit_columns(traces[:, list(masked.values())])
    return _scan(traces, labels, list(masked))[0]


@dataclass(frozen=True)
class Stretch:
    """The bytes that show in some samples. Its features are `samples`, and then the products of `pairs`."""

    name: str
    least: float
    """The least correlation of a sample with a byte that would have been found."""
    samples: Indices
    pairs: Indices
    """Pairs of places in `samples`."""
    centres: Doubles
    hits: Hits
    chosen: Mapping[Byte, Indices]
    """The features of each byte."""
    models: Mapping[Byte, ByteModel] = field(default_factory=dict)
    trials: Mapping[Subject, Trial] = field(default_factory=dict)
    lineup: Lineup | None = None
    """What puts these samples in step, if they start the trace and are not."""

    @classmethod
    def of(
        cls,
        name: str,
        traces: Samples,
        runs: Runs,
        found: tuple[Hits, float],
        masked: Mapping[Byte, int] | None = None,
    ) -> Stretch:
        """The stretch whose features are the best of those `found` in the `traces`. It has no models yet."""
        (hits, least), masked = found, masked or {}
        most = int(np.clip(len(runs) // _RUNS_PER_FEATURE, 4, _MOST_FEATURES))
        reach, columns = _REACH_CYCLES * runs.view.samples_per_cycle, {}
        for byte, each in (hits | _of_words(hits, runs.key_bits.shape[1])).items():
            where, sigmas = np.array(each).T
            columns[byte] = points_of_interest(where.astype(np.intp), sigmas, reach, most, traces.shape[1])
        partners = {
            byte: sorted(each, key=lambda hit: -hit[1])[:_MOST_PAIRS]
            for byte, each in find_partners(traces, runs, masked).items()
        }
        owners = [byte for byte, each in partners.items() for _ in each]
        pairs = np.array([(masked[byte], at) for byte, each in partners.items() for at, _ in each], np.intp)
        samples = np.unique(np.concatenate([pairs.reshape(-1), *columns.values()]))
        chosen = {byte: np.searchsorted(samples, each) for byte, each in columns.items()}
        for number, byte in enumerate(owners):
            chosen[byte] = np.append(chosen.get(byte, np.zeros(0, np.intp)), len(samples) + number)
        hits = {byte: [*hits.get(byte, ()), *partners.get(byte, ())] for byte in chosen}
        places = np.searchsorted(samples, pairs.reshape(-1, 2))
        return cls(name, least, samples, places, traces[:, samples].mean(axis=0), hits, chosen)

    def features(self, values: Samples | Doubles) -> Doubles:
        """The features of each run, from its `samples`."""
        centred = values - self.centres
        return np.hstack([centred, centred[:, self.pairs[:, 0]] * centred[:, self.pairs[:, 1]]])

    def fitted(self, values: Samples, entries: Mapping[Subject, Indices]) -> Stretch:
        features = self.features(values)
        models = {
            (secret, at): ByteModel.fit(chosen, features[:, chosen], entries[secret][:, at], _terms(secret))
            for (secret, at), chosen in self.chosen.items()
        }
        return replace(self, models=models)

    def calibrated(self, values: Samples, entries: Mapping[Subject, Indices], group: int) -> Stretch:
        features = self.features(values)
        models = {
            (secret, at): model.calibrated(features[:, model.features], entries[secret][:, at], group)
            for (secret, at), model in self.models.items()
        }
        return replace(self, models={byte: model for byte, model in models.items() if model})

    def tables(self, secret: Subject, count: int, features: Doubles, traces: int = 1) -> Doubles:
        """The tables of a secret's `count` bytes or words, given the mean `features` of so many traces."""
        tables = np.zeros((count, len(_terms(secret))))
        for (owner, at), model in self.models.items():
            if owner == secret:
                tables[at] = model.table(features[model.features], traces)
        return tables

    def shifted(self, start: int) -> Stretch:
        """This stretch in a trace that begins `start` samples earlier."""
        hits = {byte: [(at + start, sigmas) for at, sigmas in each] for byte, each in self.hits.items()}
        return replace(self, samples=self.samples + start, hits=hits)


def _terms(subject: Subject) -> Doubles:
    return np.arange(subject.width + 1.0)[:, None] if isinstance(subject, Cut) else BYTE_TERMS


def without(hits: Hits, taken: Mask) -> Hits:
    """The hits that are not among the `taken` samples."""
    left = {byte: [hit for hit in each if not taken[hit[0]]] for byte, each in hits.items()}
    return {byte: each for byte, each in left.items() if each}
