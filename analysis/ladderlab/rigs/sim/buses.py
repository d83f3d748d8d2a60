"""What the buses carry, and what each cycle does, as bare numbers."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Indices
from ladderlab.core.window import Window
from ladderlab.firmware.leakage import CLASSES, TERMS, Term
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.engine import Recording
from ladderlab.rigs.sim.probe import CLASS_PROBE, Probe
from ladderlab.rigs.sim.simulator import Simulator

_COUNTS = 65
"""A count is less than this: a cycle overwrites at most two registers of 32 bits."""


class Buses:
    """The runs of some inputs, with the trigger set for a window. Cycles count from its rise.

    Each table has a row for each run and a column for each cycle. After the trigger's fall the chip idles.
    """

    def __init__(self, simulator: Simulator, inputs: Inputs, window: Window) -> None:
        self._simulator, self._seeds = simulator, np.ascontiguousarray(inputs.noise_seeds)
        self._job = simulator.job(inputs, window, finish=False)

    def high(self) -> int:
        """For how many cycles the longest run holds the trigger high."""
        return int(self._simulator.run(self._job).cycles.max())

    def classes(self, cycles: range) -> NDArray[np.int16]:
        """Each cycle's class, as an index into `CLASSES`."""
        return self._record(CLASS_PROBE, cycles)

    def counts(self, term: str, cycles: range) -> NDArray[np.uint8]:
        """The bits that one of `TERMS` counts."""
        return self._record(Probe([Term(term, 0, 1.0)]), cycles).astype(np.uint8)

    def pair_at(self, terms: Sequence[str], cycles: Indices) -> tuple[NDArray[np.int16], NDArray[np.uint8]]:
        """The classes, and the counts of one or two terms, in a table of cycles, from one recording.

        Each is a digit of the same sample. The counts are terms x runs x the table's shape.
        """
        weights = [len(CLASSES) * _COUNTS**digit for digit in range(len(terms))]
        probe = CLASS_PROBE._replace(terms=[Term(*each) for each in zip(terms, repeat(0), weights)])
        start = int(cycles.min())
        samples = self._record(probe, range(start, int(cycles.max()) + 1))[:, cycles - start]
        return samples % len(CLASSES), np.array([samples // weight % _COUNTS for weight in weights], np.uint8)

    def varies(self, cycles: range) -> NDArray[np.bool_]:
        """For each cycle, whether the buses carry more bits in some runs than in others."""
        bits = self._record(Probe([Term(term, 0, 1.0) for term in TERMS]), cycles)
        return np.asarray((bits != bits[0]).any(axis=0))

    def _record(self, probe: Probe, cycles: range) -> NDArray[np.int16]:
        sink = np.empty((self._job.runs, len(cycles)), np.int16)
        self._simulator.run(self._job, Recording(probe, cycles.start, len(cycles), self._seeds, False, sink))
        return sink
