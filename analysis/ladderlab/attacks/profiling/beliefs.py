"""What a profile makes of the traces under attack."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ladderlab.attacks.common.chain import Chain
from ladderlab.attacks.common.view import View
from ladderlab.attacks.profiling.layout import in_step
from ladderlab.attacks.profiling.profile import Profile, bit_odds, level_of, likeness
from ladderlab.attacks.profiling.runs import Dealer, Samples
from ladderlab.attacks.profiling.stretch import Secret
from ladderlab.core.arrays import Doubles

_EXAMPLES = 64
"""The bits that this many keys or scalars share are taken for fixed. Chance does that once in 2^63 times."""
_SAME_LEVEL = 0.05
"""Traces whose mean and spread are the clone's to this share of the spread are taken as they are."""
_ALIKE = 0.5
"""A trace must correlate with the clone's average at least half as well as the clone's own traces do."""
_MOST_SCALARS = 4096
"""The evidence about this many blinded scalars is kept. Further traces add only to that about the key."""
_RANGE = np.iinfo(np.int16).min, np.iinfo(np.int16).max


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
        profile, reading = self.profile, self.scalars[index]
        odds = [
            model.over_traces(each, reading.traces)
            for model, each in zip(profile.steps, reading.odds, strict=True)
        ]
        return self.scalar_prior.with_odds(
            *bit_odds(profile.steps, odds, profile.grid, self.scalar_prior.length)
        )

    def scalar(self, index: int = 0) -> Chain:
        """All evidence about one scalar. Without blinding that is the key."""
        return self._with_bytes(
            self.by_steps(index), "scalar" if self.is_blinded else "key", self.scalars[index]
        )

    def _with_bytes(self, chain: Chain, secret: Secret, reading: Reading) -> Chain:
        for stretch, features in zip(self.profile.stretches, reading.features, strict=True):
            chain = chain.plus(
                stretch.tables(secret, len(chain.tables), features / reading.traces, reading.traces)
            )
        return chain


def believe(view: View, profile: Profile) -> Beliefs:
    """Read the view's traces one by one."""
    total, scalars = None, []
    for trace in _on_the_clones_samples(view, profile):
        grid = profile.grid
        odds = [model.log_odds(grid.at(trace, model.columns))[0] for model in profile.steps if grid]
        reading = Reading(odds, [each.features(trace[:, each.samples])[0] for each in profile.stretches])
        total = total.plus(reading) if total else reading
        if view.repeats < len(view) and len(scalars) < _MOST_SCALARS:
            scalars.append(reading)
    assert total is not None
    examples = Dealer(view).runs(_EXAMPLES)
    if view.points is not None:  # The group of the point decides which bits of a blinded scalar are fixed.
        examples = replace(examples, points=np.resize(view.points, examples.points.shape))
    prior = None if examples.scalar_bits is None else Chain.like(examples.scalar_bits)
    return Beliefs(
        profile, total, scalars or [total], Chain.like(examples.key_bits), prior, view.ladder.blinded
    )


def _on_the_clones_samples(view: View, profile: Profile) -> Iterator[Samples]:
    """Each trace as a table of one row, with the clone's gain, offset and timing."""
    layout, first = profile.layout, view.trace()
    (mean, spread), (clone_mean, clone_spread) = level_of(first), profile.level
    is_level = max(abs(mean - clone_mean), abs(spread - clone_spread)) < _SAME_LEVEL * clone_spread

    def levelled(trace: Samples, sign: int) -> Samples:
        if (is_level and sign > 0) or not spread:
            return trace[None]
        return (
            np.rint(sign * clone_spread / spread * (trace[None] - mean) + clone_mean)
            .clip(*_RANGE)
            .astype(np.int16)
        )

    def placed(trace: Samples, *, as_it_is: bool) -> Samples:
        trace = trace if as_it_is else layout.moved(trace)
        if profile.lineup:
            head = len(profile.lineup.tracker.reference)
            trace[:, :head] = profile.lineup.apply(trace[:, :head]).rows
        return trace

    for sign in (1, -1):  # Some probes invert the signal.
        trace = levelled(first, sign)
        as_it_is = layout.is_in_step and len(first) == layout.samples and in_step(trace, layout.reference)
        if likeness(placed(trace.copy(), as_it_is=as_it_is)[0], layout) > _ALIKE * profile.likeness:
            break
    else:
        view.unsuitable(
            "the traces do not look like the clone's, so its profile says nothing of them: check the probe, "
            "the trigger, and that the clone has the same firmware and settings"
        )
    for index in range(len(view)):
        view.progress("Reading traces", index, len(view))
        yield placed(levelled(view.trace(index), sign), as_it_is=as_it_is)
