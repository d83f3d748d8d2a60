"""Finds the simulated cycle behind each sample of a measured trace, by a calibration."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ladderlab.assessments.calibration.waits import Rule
from ladderlab.campaign.setup import Setup
from ladderlab.core.arguments import PathLike, user_path
from ladderlab.core.arrays import Doubles, Indices
from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.core.wording import option
from ladderlab.firmware.leakage import Cycles, Leakage
from ladderlab.firmware.tomlfile import read_toml
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.buses import Buses
from ladderlab.rigs.sim.simulator import Simulator
from ladderlab.store import Capture
from ladderlab.store.alignment import Alignment, read_alignment


def load_cycles(calibration: PathLike | None) -> Cycles | None:
    """The table `cycles` of a model's file."""
    if (path := user_path(calibration)) is None:
        return None
    if (cycles := Leakage.parse(read_toml(path), path).cycles) is None:
        raise InputError(
            f"{path} has no table [cycles], so it says nothing of a board's delay and wait cycles: "
            "write it with `cw calibrate`, without a capture"
        )
    return cycles


def alignment_for(setup: Setup, cycles: Cycles | None, capture: Capture | None = None) -> Alignment | None:
    """Where the cycles of `setup` fall: by its capture's alignment, or else by `cycles`."""
    is_board = setup.rig is not None and not setup.sees_inside
    if cycles is not None:
        if not is_board:
            raise InputError(
                f"{option('calibration')} places the leaks of a board, and these traces are {setup.origin}. "
                f"To simulate with a calibrated model, give it as {option('model')}"
            )
        target = setup.image.target
        if cycles.core != target.core.name or cycles.timing not in target.chip["timings"]:
            raise InputError(
                f"{option('calibration')} is for the core {cycles.core} with the timing {cycles.timing}, "
                f"which {target.name} does not have: calibrate this board"
            )
    kept = read_alignment(capture) if capture and is_board else None
    if kept is None:
        return Alignment(cycles=cycles) if cycles else None
    if cycles and cycles.timing == kept.cycles.timing:
        # Calibration firmware shows each class of cycle by itself, so its rule is the better one.
        return kept.model_copy(update={"cycles": cycles})
    return kept


class Placement(NamedTuple):
    """Where the samples of measured traces lie in a simulated run."""

    window: Window
    """What to simulate."""
    shown_at: Doubles
    """The cycle of the traces in which each cycle of that window shows."""
    per_cycle: int

    def cycles(self, samples: Indices) -> Indices:
        """The cycle of `window` behind each of these samples."""
        found = np.searchsorted(np.rint(self.shown_at), samples // self.per_cycle)
        return np.minimum(found, len(self.shown_at) - 1)


def place(setup: Setup, run: Inputs, alignment: Alignment) -> Placement:
    """Place the traces of `setup` by the alignment's rule, corrected at each cycle whose place is known."""
    window, rule, per_cycle = setup.window, alignment.cycles, int(setup.reported.get("samples_per_cycle", 1))
    assert window is not None
    assert setup.samples is not None
    simulator = Simulator(setup.image, rule.timing, jobs=1)
    buses, length = Buses(simulator, run, window), setup.samples // per_cycle
    count, skipped = buses.high(), 0
    if window.unit == "cycles":
        # Even a board that is faster than the simulator does not get twice as far.
        count, skipped = min(count, 2 * window.stop + abs(round(rule.delay))), window.start
    shown_at = np.arange(count) + Rule(rule.delay - skipped, rule.waits).lag(buses.classes(range(count))[0])

    pairs = zip(alignment.predicted, alignment.measured, strict=True)
    known = {cycle: at for cycle, at in pairs if 0 <= cycle < count}
    if window.unit == "steps" and _was_counted(setup, run, length):
        known = {0: round(shown_at[0]), count - 1: round(length - 1 + rule.delay)} | known
    if known:
        cycles = np.array(sorted(known))
        misses = np.array([known[cycle] for cycle in cycles]) - shown_at[cycles]
        shown_at += np.interp(np.arange(count), cycles, misses)
    simulated = window if window.unit == "steps" else Window(0, count, "cycles")
    return Placement(simulated, np.maximum.accumulate(shown_at), per_cycle)


def _was_counted(setup: Setup, run: Inputs, length: int) -> bool:
    """Whether the traces end with this run's trigger, as the board timed it.

    A scope that cannot count cycles records as many as the simulator takes. And traces are as long as the
    slowest run, which need not be this one.
    """
    assert setup.window is not None
    simulator = Simulator(setup.image, jobs=1)
    slowest, this = (
        Buses(simulator, each, setup.window).high() for each in (Inputs.extreme(setup.image.operation), run)
    )
    return length != slowest == this
