"""The instructions behind the columns of runs that were lined up by program counter."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import numpy as np

from ladderlab.assessments.cause.listing import Listing, Reached, Samples
from ladderlab.assessments.place import Cause
from ladderlab.core.arrays import Indices
from ladderlab.rigs.sim.aligned import Lineup
from ladderlab.rigs.sim.rig import SimulatedRig


class _Probe(Listing):
    """One probe run, whose samples are its cycles."""

    def cycles(self, samples: Samples, length: int | None = None) -> Indices:
        return np.asarray(samples, np.intp)


class AlignedListing:
    """Each column is looked up in a probe run that has it."""

    placement = None
    same_for_all_keys = True
    """A column belongs to one instruction, whatever the key."""

    def __init__(self, rig: SimulatedRig, lineup: Lineup) -> None:
        self._lineup = lineup
        cycles = range(lineup.columns.reach)
        self._probe = cache(
            lambda run: _Probe(rig, lineup.probes[run : run + 1], lineup.window_of(run), cycles=cycles)
        )

    def causes(self, samples: Samples, length: int | None = None) -> list[Cause]:
        found: dict[int, Cause] = {}
        for rows, probe, cycles in self._by_probe(samples):
            found.update(zip(rows.tolist(), probe.causes(cycles), strict=True))
        return [found[row] for row in range(len(samples))]

    def places(self, samples: Samples, length: int | None = None) -> tuple[Indices, list[Reached]]:
        indices, numbers = np.empty(len(samples), np.intp), dict[Reached, int]()
        for rows, probe, cycles in self._by_probe(samples):
            owners, places = probe.places(cycles)
            indices[rows] = np.array([numbers.setdefault(place, len(numbers)) for place in places])[owners]
        return indices, list(numbers)

    def in_first_probe(self, samples: Samples) -> tuple[Indices, Listing, Indices]:
        """Which of the samples the first probe run has, its listing, and their samples in that."""
        none = np.empty(0, np.intp)
        rows, probe, cycles = next(self._by_probe(samples))
        return (rows, probe, cycles) if probe is self._probe(0) else (none, probe, none)

    def _by_probe(self, samples: Samples) -> Iterator[tuple[Indices, Listing, Indices]]:
        columns = self._lineup.columns
        wanted = np.asarray(samples, np.intp) // self._lineup.usual.shape[1]
        for run in np.unique(columns.probes[wanted]).tolist():
            rows = np.flatnonzero(columns.probes[wanted] == run)
            yield rows, self._probe(run), columns.cycles[wanted[rows]].astype(np.intp)
