"""Makes the clone on which a profile is learnt."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.key_recovery.blinding import swaps_of
from ladderlab.assessments.key_recovery.make_view import clone_on
from ladderlab.attacks.profiling.clone import OpenClone
from ladderlab.campaign.checks import require_accepted
from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.errors import InputError
from ladderlab.core.operation import SEED_BYTES
from ladderlab.core.window import Window
from ladderlab.core.wording import option
from ladderlab.operations.generator import stream
from ladderlab.rigs.base import Inputs, Rig
from ladderlab.rigs.sim.preflight import run_cycles
from ladderlab.store import Capture

_MOST_RUNS, _MOST_SLOW_RUNS = 4096, 128
"""The most runs for one purpose at full effort: on a rig with lanes, and on one that makes them singly."""
_MOST_SAMPLES = 64_000_000
"""The longest trace. The 16 runs that are searched together then take 2 GB."""
_SAME_LENGTH = 0.1
"""An import is taken for a window whose traces are as long as its own, give or take this share."""


def window_for(capture: Capture, rig: Rig) -> Window:
    """The capture's window. An import that names none must be as long as the whole run, or as all steps."""
    if capture.window is not None:
        return capture.window
    firmware, samples = rig.firmware, capture.traces.shape[1]
    windows = [Window(0, run_cycles(firmware, None), "cycles")]
    if not firmware.own:
        windows.append(Window(0, firmware.variant.steps))
    nearest = min(windows, key=lambda window: abs(rig.samples(window) - samples))
    if abs(rig.samples(nearest) - samples) > _SAME_LENGTH * samples:
        raise InputError(
            f"the imported traces have {samples:,} samples, and a whole run of the clone has "
            f"{rig.samples(windows[0]):,}: import whole runs, and give their {option('samples_per_cycle')}"
        )
    return nearest


def open_clone(rig: Rig, window: Window, effort: float) -> OpenClone:
    """A clone that records `window` on `rig`, and gives nothing else of the rig away."""
    plain, samples, cycles = clone_on(rig), rig.samples(window), window.stop - window.start
    if samples > _MOST_SAMPLES:
        raise InputError(
            f"profiled takes traces of up to {_MOST_SAMPLES:,} samples, and these have {samples:,}: "
            f"record a part of the run with {option('cycles', 'A:B')}"
        )
    # No capture draws from this stream, so the clone never shares noise with its victim.
    random = np.random.default_rng(int.from_bytes(b"ladderlab open clone", "big"))
    width = max(1, round(samples / cycles))

    def covering(part: slice) -> tuple[Window, int]:
        """A window that has these samples and few others, and the first of them in it."""
        if window.steps is not None:
            return window, part.start
        first = 0 if plain.jitters else part.start // width
        last = min(cycles, -(-part.stop // width) + 1)
        shorter = Window(window.start + first, window.start + last, "cycles")
        start = part.start - first * width
        return (
            (shorter, start)
            if rig.samples(shorter) >= start + part.stop - part.start
            else (window, part.start)
        )

    def alike(keys: Rows, points: Rows, seeds: Rows, part: slice) -> NDArray[np.int16]:
        inputs = Inputs(keys, points, seeds, random.integers(0, 256, (len(keys), SEED_BYTES), np.uint8))
        recorded, start = covering(part)
        traces, replies = rig.record(inputs, recorded)
        require_accepted(inputs, replies)
        return traces[:, start : start + part.stop - part.start]

    def swaps(keys: Rows, points: Rows, seeds: Rows) -> Mask | None:
        return swaps_of(firmware, Inputs(keys, points, seeds, seeds))

    firmware, has_lanes = rig.firmware, rig.abilities.lanes > 1
    return OpenClone(
        plain.record,
        plain.jitters,
        alike=alike,
        samples=samples,
        from_call=window.unit == "cycles" and window.start == 0,
        swaps=swaps,
        stream=stream,
        effort=effort,
        most_runs=int(effort**0.5 * (_MOST_RUNS if has_lanes else _MOST_SLOW_RUNS)),
    )
