"""What a profile makes of the traces under attack."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ladderlab.attacks.common.chain import Chain
from ladderlab.attacks.common.view import View
from ladderlab.attacks.common.words import Cut, Words
from ladderlab.attacks.profiling.matching import on_the_clones_samples
from ladderlab.attacks.profiling.profile import Profile
from ladderlab.attacks.profiling.runs import Dealer
from ladderlab.attacks.profiling.stretch import Subject
from ladderlab.core.arrays import Doubles
from ladderlab.core.ladder import KeyForm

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
    key_priors: Mapping[KeyForm, Chain]
    scalar_prior: Chain | None
    """It is None where the firmware hides its scalar."""

    @property
    def is_blinded(self) -> bool:
        return self.profile.ladder.blinded

    @property
    def candidates(self) -> float:
        """The binary logarithm of the number of keys. A scalar without blinding may stand for two."""
        return min(each.free_bits for each in (self.key_priors["key"], self.scalar_prior) if each)

    def key_by_bytes(self, form: KeyForm = "key") -> Chain:
        """The evidence about the key from its bytes in all traces."""
        return self._with_bytes(self.key_priors[form], form, self.total)

    def about_any_key(self, view: View) -> Beliefs | None:
        """The same evidence about the rare keys too, whose first bits are unusual. None if there are none."""
        keys, scalar = _priors(view, any_key=True)
        pairs = zip((*keys.values(), scalar), (*self.key_priors.values(), self.scalar_prior), strict=True)
        if all(np.array_equal(new.tables, old.tables) for new, old in pairs if new and old):
            return None
        return replace(self, key_priors=keys, scalar_prior=scalar)

    def by_steps(self, index: int = 0) -> Chain:
        """The evidence about one scalar from its steps."""
        assert self.scalar_prior is not None
        steps, reading = self.profile.steps, self.scalars[index]
        return steps.weigh(self.scalar_prior, reading.odds, reading.traces) if steps else self.scalar_prior

    def scalar(self, index: int = 0) -> Chain:
        """All evidence about one scalar. That may be the key itself."""
        return self._with_bytes(
            self.by_steps(index), "key" if self.profile.ladder.runs_key else "scalar", self.scalars[index]
        )

    def key_by_words(self, cut: Cut) -> Words:
        """The evidence about the key from the weights of its words in all traces."""
        return self._with_bytes(Words.like(self.key_priors["key"], cut), cut, self.total)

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
    return Beliefs(profile, total, scalars or [total], *_priors(view, any_key=False))


def _priors(view: View, *, any_key: bool) -> tuple[dict[KeyForm, Chain], Chain | None]:
    dealer = Dealer(view)
    is_known = dealer.runs(1).scalar_bits is not None
    scalar = dealer.prior("scalar", view.points, any_key=any_key) if is_known else None
    return {form: dealer.prior(form, any_key=any_key) for form in view.ladder.key_forms}, scalar
