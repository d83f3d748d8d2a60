"""Samples of a made-up program under a known power model, computed without the simulator or the fit."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from ladderlab.firmware.leakage import Term

TERMS = [
    Term("load_ones", 0, 2.0),
    Term("port_a_flips", -1, 0.8),
    Term("result_low_ones", 0, 1.0),
    Term("store_ones", 0, 3.0),
]
RESPONSE = [1.0, 0.5, 0.2, -0.1, -0.05]
DECAY, CORRELATION = 1.4, 0.5
_BUSES = {
    "load": ("load_ones", "port_a_flips"),
    "store": ("store_ones", "port_a_flips"),
    "alu": ("result_low_ones", "port_a_flips", "register_flips"),
    "idle": (),
}
_MARGIN = 600


class Board(NamedTuple):
    samples: np.ndarray
    counts: dict
    predicted: np.ndarray
    true: np.ndarray
    varies: np.ndarray

    def words(self):
        return {name: ((1 << bits) - 1).astype(np.uint32) for name, bits in self.counts.items()}

    def misplaced(self, fit):
        """The share of the recorded slots with varying data that the fit puts in another cycle."""
        return np.mean((fit.cycles != self.true)[self.varies & (self.true >= 0)])


def board(*, runs=120, slots=400, delay=20, waits=None, gain=1.0, noise=2.0, phases=1, peak=0):
    """Each slot is predicted to take one cycle. `waits` adds cycles to each slot of a kind, or takes them."""
    random = np.random.default_rng(1)
    kinds = random.choice(list(_BUSES), slots)
    kinds[slots // 2 : slots // 2 + slots // 5] = "idle"
    counts = {name: np.zeros((runs, slots), np.int64) for names in _BUSES.values() for name in names}
    for kind, names in _BUSES.items():
        for name in names:
            counts[name][:, kinds == kind] = random.binomial(32, 0.5, (runs, np.sum(kinds == kind)))
    true = delay + np.arange(slots) + np.cumsum([(waits or {}).get(kind, 0) for kind in kinds])
    level = np.tile(random.uniform(0, 500, _MARGIN + true[-1] + 10), (runs, 1))
    for name, offset, weight in TERMS:
        np.add.at(level, (slice(None), _MARGIN + true + offset), weight * counts[name])
    pulse = np.exp(-DECAY * np.arange(phases) / phases)
    series = np.roll(np.kron(lfilter(RESPONSE, 1, level), pulse), peak, axis=1)
    step = CORRELATION ** (1 / phases)
    series += noise * lfilter([np.sqrt(1 - step**2)], [1, -step], random.normal(size=series.shape))
    series += random.normal(0, 20, (runs, 1))
    samples = gain * series.reshape(runs, -1, phases)[:, _MARGIN:]
    return Board(samples, counts, np.arange(slots), true, kinds != "idle")
