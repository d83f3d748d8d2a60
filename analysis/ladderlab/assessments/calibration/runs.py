"""The runs that a calibration is made from: new ones on a rig, or those of a capture."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ladderlab.campaign import checks
from ladderlab.campaign.plan import plan_of
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError
from ladderlab.core.slices import refuse_slices
from ladderlab.core.window import Window
from ladderlab.core.wording import counted, option
from ladderlab.rigs.base import Inputs
from ladderlab.store import Capture
from ladderlab.store.traces import Traces

FEWEST_RUNS, DEFAULT_RUNS, MOST_RUNS = 40, 1000, 2500
WHOLE_RUN = Window(0, 2**48, "cycles")
"""A rig ends this window where the trigger falls."""

_SEARCHED = 8
"""A capture is searched for distinct inputs among this many times the runs that are wanted."""
_BOARD_BATCH = 20


@dataclass(frozen=True)
class Runs:
    """Traces, and all the inputs that the simulator needs to repeat each. No two have the same inputs."""

    setup: Setup
    inputs: Inputs
    traces: NDArray[np.int16] | Traces
    rows: Indices
    """The row of `traces` that each input gave."""

    @property
    def window(self) -> Window:
        assert self.setup.window is not None
        return self.setup.window

    @property
    def per_cycle(self) -> int:
        return int(self.setup.reported.get("samples_per_cycle", 1))

    @property
    def length(self) -> int:
        """The cycles of a trace."""
        return self.traces.shape[1] // self.per_cycle

    def samples(self, cycles: range) -> NDArray[np.int16]:
        """These cycles of the traces, as runs x cycles x phases."""
        columns = slice(cycles.start * self.per_cycle, cycles.stop * self.per_cycle)
        return np.reshape(self.traces[self.rows, columns], (len(self.rows), len(cycles), self.per_cycle))


def record_runs(setup: Setup, count: int, workers: Workers) -> Runs:
    """Run the calibration firmware on the rig of `setup`, and check each answer."""
    _refuse_jitter(setup.rig.jitter if setup.rig else None, f"Leave out {option('jitter')}")
    inputs, _ = setup.plan.inputs(0, count)
    with setup.open_rig(workers.threads) as rig:
        setup = setup.on(rig)
        rig.announce(WHOLE_RUN, count, finish=True)
        traces = np.empty((count, rig.samples(WHOLE_RUN)), np.int16)
        batch = count if rig.abilities.lanes > 1 else _BOARD_BATCH
        for start in range(0, count, batch):
            rows = slice(start, start + batch)
            traces[rows], replies = rig.record(inputs[rows], WHOLE_RUN, finish=True)
            checks.check_finished(setup.image.operation, inputs[rows], replies)
            workers.progress(rig.abilities.activity, min(rows.stop, count), count)
    return Runs(setup, inputs, traces, np.arange(count))


def stored_runs(capture: Capture, count: int) -> Runs:
    """Up to `count` of a capture's runs.

    A run that repeats an earlier one is left out, or the fit would be scored on data that it has seen.
    """
    setup = Setup.of(capture)
    refuse_slices(setup.window, "a calibration")
    if setup.firmware is None or setup.rig is None or setup.window is None:
        raise InputError(
            f"{capture.path} was imported, so what its buses carried cannot be simulated. "
            "Calibrate from a capture that `cw capture` made, or give the bus values to ladderlab.fit_leakage"
        )
    if (plan := plan_of(capture)) is None:
        raise InputError(
            f"{capture.path} has no secret/ that can be read, and what the buses carried depends on the key "
            "and the seed in it. Put it back, or calibrate without a capture"
        )
    _refuse_jitter(setup.rig.jitter, f"Record {capture.path} again without {option('jitter')}")
    inputs, _ = plan.inputs(0, min(len(capture), _SEARCHED * count))
    if capture.points is not None and not np.array_equal(inputs.points, capture.points[: len(inputs)]):
        raise InputError(f"{capture.path / 'secret'} belongs to another capture: its seed gives other points")
    seen = [inputs.keys, inputs.points]
    if setup.firmware.variant.randomized:
        seen.append(inputs.seeds)
    rows = np.sort(np.unique(np.hstack(seen), axis=0, return_index=True)[1])[:count]
    if len(rows) < FEWEST_RUNS:
        found = (
            f"the inputs of {capture.path} do not vary"
            if len(rows) == 1 < len(capture)
            else f"{capture.path} has {counted(len(rows), 'run')} with inputs of their own"
        )
        raise InputError(
            f"{found}, and a fit needs at least {FEWEST_RUNS} different runs. "
            f"Record several hundred with {option('inputs', 'random-point')}"
        )
    return Runs(setup, inputs[rows], capture.traces, rows)


def _refuse_jitter(jitter: float | None, remedy: str) -> None:
    if jitter:
        raise InputError(f"jitter moves each run by itself, and a fit needs runs that line up. {remedy}")
