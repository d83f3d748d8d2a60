"""What a profile makes of the traces under attack."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

from ladderlab.attacks.common.chain import Chain
from ladderlab.attacks.common.view import View
from ladderlab.attacks.common.words import Cut, Words
from ladderlab.attacks.profiling.matching import on_the_clones_samples
from ladderlab.attacks.profiling.profile import Profile
from ladderlab.attacks.profiling.runs import Dealer
from ladderlab.attacks.profiling.stretch import Subject
from ladderlab.core.arrays import Doubles

_Evidence = TypeVar("_Evidence", Chain, Words)

_MOST_SCALARS = 4096
"""The evidence about this many blinded scalars is kept. Further traces add only to that about the key."""


@dataclass(frozen=True)
class Reading:
    """What some traces of one scalar show."""

    odds: list[Doubles]
    """The sum of their log odds, for each model of the steps."""
    features: list[Doubles]
    """The sum of their features, for each stretch."""
    traces: int = 1

    def plus(self, other: Reading) -> Reading:
        odds, features = (
            [mine + theirs for mine, theirs in zip(*lists, strict=True)]
            for lists in ((self.odds, other.odds), (self.features, other.features))
        )
        return Reading(odds, features, self.traces + other.traces)


@dataclass(frozen=True)
class Beliefs:
    """The evidence about a key, and about each scalar that its traces ran."""

    profile: Profile
    total: Reading
    scalars: list[Reading]
    """A reading for each scalar. There is one in all, unless each trace is blinded anew."""
    key_prior: Chain
    scalar_prior: Chain | None
    """It is None where the firmware hides its scalar."""
    is_blinded: bool

    @property
    def key_by_bytes(self) -> Chain:
        """The evidence about the key from its bytes in all traces."""
        return self._with_bytes(self.key_prior, "key", self.total)

    def by_steps(self, index: int = 0) -> Chain:
        """The evidence about one scalar from its steps."""
        assert self.scalar_prior is not None
        steps, reading = self.profile.steps, self.scalars[index]
        return steps.weigh(self.scalar_prior, reading.odds, reading.traces) if steps else self.scalar_prior

    def scalar(self, index: int = 0) -> Chain:
        """All evidence about one scalar. Without blinding that is the key."""
        return self._with_bytes(
            self.by_steps(index), "scalar" if self.is_blinded else "key", self.scalars[index]
        )

    def key_by_words(self, cut: Cut) -> Words:
        """The evidence about the key from the weights of its words in all traces."""
        return self._with_bytes(Words.like(self.key_prior, cut), cut, self.total)

    def _with_bytes(self, evidence: _Evidence, subject: Subject, reading: Reading) -> _Evidence:
        for stretch, features in zip(self.profile.stretches, reading.features, strict=True):
            mean = features / reading.traces
            evidence = evidence.plus(stretch.tables(subject, len(evidence.tables), mean, reading.traces))
        return evidence


def believe(view: View, profile: Profile) -> Beliefs:
    """Read the view's traces one by one."""
    total, scalars = None, list[Reading]()
    for trace in on_the_clones_samples(view, profile):
        odds = [each[0] for each in profile.steps.read(trace)] if profile.steps else []
        reading = Reading(odds, [each.features(trace[:, each.samples])[0] for each in profile.stretches])
        total = total.plus(reading) if total else reading
        if view.repeats < len(view) and len(scalars) < _MOST_SCALARS:
            scalars.append(reading)
    assert total is not None
    dealer = Dealer(view)
    prior = None if dealer.runs(1).scalar_bits is None else dealer.prior("scalar", view.points)
    return Beliefs(profile, total, scalars or [total], dealer.prior("key"), prior, view.ladder.blinded)
