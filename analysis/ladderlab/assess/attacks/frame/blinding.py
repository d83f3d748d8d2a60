"""Makes the blind view of a capture, and refuses a capture that does not suit the attack."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ladderlab.assess.attacks.frame.attack import Attack
from ladderlab.assess.attacks.frame.segment import MOST_SAMPLES
from ladderlab.assess.attacks.frame.view import Ladder, Reader, View
from ladderlab.campaign.plan import FROZEN_SEED
from ladderlab.errors import InputError, command_line
from ladderlab.firmware.image import Firmware
from ladderlab.store import Capture

Indices = NDArray[np.intp]


def ladder_of(firmware: Firmware | None) -> Ladder:
    if firmware is None or not firmware.variant.steps:
        return Ladder()
    variant = firmware.variant
    return Ladder(variant.steps, variant.name, variant.randomized, variant.scalar == "blinded")


def capture_command(attack: Attack, firmware: Firmware | None) -> str:
    """The command that records what `attack` needs."""
    words = ["cw", "capture", *(firmware.flags if firmware else ())]
    for flag, value in attack.capture_options().items():
        words += [f"--{flag}", str(value)]
    return command_line(words)


def usable_traces(capture: Capture, attack: Attack, limit: int | None) -> Indices:
    """The traces of one key that serve the attack best."""
    chosen = np.arange(len(capture))
    if capture.groups is not None and capture.inputs_kind == "fixed-vs-random-key":
        chosen = chosen[capture.groups == 0]
    if capture.points is not None and attack.point is not None:
        # The attack itself says what is wrong if no point suits it.
        suits = np.array([attack.accepts(point.tobytes()) for point in capture.points[chosen]], bool)
        chosen = chosen[suits] if suits.any() else chosen
    elif (
        capture.inputs_kind == "fixed-vs-random-point" and capture.groups is not None and capture.groups.any()
    ):
        # An average over random points has no data left in it, and a repeated point teaches CPA nothing.
        chosen = chosen[capture.groups == 1]
    return chosen[:limit]


def _reader(capture: Capture, chosen: Indices) -> Reader:
    traces = capture.traces
    return lambda index, part: traces[int(chosen[index]), part]


def _joined_reader(capture: Capture) -> Reader:
    joined = capture.traces[:].reshape(-1)
    return lambda index, part: joined[part]


def blind_view(
    capture: Capture,
    attack: Attack,
    chosen: Indices,
    firmware: Firmware | None,
    step_samples: int | None,
    progress: Callable[[str, int, int], None] | None,
) -> View:
    """Of the traces `chosen`. It has no clone yet."""
    count, samples = len(chosen), capture.traces.shape[1]
    window = capture.window
    one_step_each = step_samples == samples and window is None and count > 1
    if samples * (len(capture) if one_step_each else 1) > MOST_SAMPLES:
        raise InputError(f"an attack takes traces of up to {MOST_SAMPLES:,} samples: record fewer steps")
    view = View(
        _joined_reader(capture) if one_step_each else _reader(capture, chosen),
        count=1 if one_step_each else count,
        samples=samples * len(capture) if one_step_each else samples,
        ladder=ladder_of(firmware),
        points=None if capture.points is None else capture.points[chosen],
        outputs=capture.outputs[chosen],
        public_key=capture.public_key,
        window=range(window.start, window.stop) if window and window.unit == "steps" else None,
        step_samples=step_samples,
        samples_per_cycle=max(1, round(capture.settings.get("samples_per_cycle") or 1)),
        public_seed=FROZEN_SEED if capture.frozen_rng else None,
        remedy=capture_command(attack, firmware),
        progress=progress or (lambda label, done, total: None),
    )
    if not count:
        view.unsuitable("the capture has no trace of the fixed key")
    if attack.needs_points and view.points is None:
        view.unsuitable(
            f"{attack.name} needs each trace's input point, which `cw import` takes beside the traces"
        )
    if attack.from_first_step and view.window is not None and view.window.start:
        view.unsuitable(
            f"{attack.name} predicts each step from the bits before it, and this capture starts at "
            f"step {view.window.start}, not 0"
        )
    return view
