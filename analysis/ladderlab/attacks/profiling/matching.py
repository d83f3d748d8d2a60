"""Gives the traces under attack the clone's gain, offset and timing, and refuses traces of other code."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ladderlab.attacks.common.view import View
from ladderlab.attacks.profiling.layout import in_step
from ladderlab.attacks.profiling.profile import Profile
from ladderlab.attacks.profiling.runs import Samples

_SAME_LEVEL = 0.05
"""Traces whose mean and spread are the clone's to this share of the spread are taken as they are."""
_ALIKE = 0.5
"""A trace must correlate with the clone's average at least half as well as the clone's own traces do."""
_RANGE = np.iinfo(np.int16).min, np.iinfo(np.int16).max


def on_the_clones_samples(view: View, profile: Profile) -> Iterator[Samples]:
    """Each trace as a table of one row."""
    layout, first = profile.layout, view.trace()
    (mean, spread), (clone_mean, clone_spread) = (
        (each.mean(), each.std()) for each in (first, layout.example)
    )
    is_level = max(abs(mean - clone_mean), abs(spread - clone_spread)) < _SAME_LEVEL * clone_spread
    lineup = next((each.lineup for each in profile.stretches if each.lineup), None)

    def levelled(trace: Samples, sign: int) -> Samples:
        if is_level and sign > 0:
            return trace[None]
        scaled = sign * clone_spread / spread * (trace[None] - mean) + clone_mean
        return np.asarray(np.rint(scaled).clip(*_RANGE), np.int16)

    def placed(trace: Samples, *, as_it_is: bool) -> Samples:
        moved = trace if as_it_is else layout.moved(trace)
        if lineup:
            head = len(lineup.tracker.reference)
            moved[:, :head] = lineup.apply(moved[:, :head]).rows
        return moved

    def likeness(trace: Samples) -> float:
        return float(np.corrcoef(trace[0], layout.reference)[0, 1])

    usual = likeness(placed(layout.example[None].copy(), as_it_is=layout.is_in_step))
    for sign in (1, -1) if spread else ():  # Some probes invert the signal.
        trace = levelled(first, sign)
        as_it_is = layout.is_in_step and len(first) == layout.samples and in_step(trace, layout.reference)
        if likeness(placed(trace.copy(), as_it_is=as_it_is)) > _ALIKE * usual:
            break
    else:
        view.unsuitable(
            "the traces do not look like the clone's, so its profile says nothing of them: check the probe, "
            "the trigger, and that the clone has the same firmware and settings"
        )
    for index in range(len(view)):
        view.progress("Reading traces", index, len(view))
        yield placed(levelled(view.trace(index), sign), as_it_is=as_it_is)
