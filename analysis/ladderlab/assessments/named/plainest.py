"""Which byte of the key to sort by, where the user names none and the code marks no steps."""

from contextlib import suppress

import numpy as np

from ladderlab.assessments.named.labels import RandomKeys
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Doubles, Rows
from ladderlab.core.errors import LadderlabError
from ladderlab.core.window import Window
from ladderlab.rigs.sim.rig import SimulatedRig

_RUNS, _MOST_CYCLES, _MOST_BYTES = 128, 32_768, 64
"""The search takes so many runs, of the window's first cycles, and looks at the key's first bytes."""


def plainest_byte(setup: Setup) -> int:
    """The byte with which a simulated trace without noise correlates most, on keys that no test uses.

    A bus shows the byte's weight, and a ladder shows single bits, or where two neighbours differ.
    """
    firmware, window = setup.image, setup.window
    if window is None:
        return 0
    inputs, _ = RandomKeys(Plan(seed=_RUNS, operation=firmware.operation)).inputs(0, _RUNS)
    with suppress(LadderlabError):  # a board can run code that the simulator cannot
        rig = SimulatedRig(firmware, timing=setup.timing, noise=0, samples_per_cycle=1)
        part = Window(window.start, min(window.stop, window.start + _MOST_CYCLES), "cycles")
        traces = _standardized(rig.record(inputs, part)[0].astype(np.float64))
        scores = [np.abs(_features(byte).T @ traces).max() for byte in inputs.keys.T[:_MOST_BYTES]]
        return int(np.argmax(scores))
    return 0


def _features(byte: Rows) -> Doubles:
    bits = np.unpackbits(byte[:, np.newaxis], axis=1).astype(np.float64)
    return _standardized(np.column_stack([bits, np.diff(bits) != 0, bits.sum(axis=1)]))


def _standardized(columns: Doubles) -> Doubles:
    spread = columns.std(axis=0)
    return np.asarray((columns - columns.mean(axis=0)) / np.where(spread, spread, 1))
