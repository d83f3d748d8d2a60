"""Makes the blind view of a capture, and refuses a capture that does not suit the attack."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.key_recovery.blinding import modelled_ladder
from ladderlab.attacks.common.attack import Attack
from ladderlab.attacks.common.clone import Clone
from ladderlab.attacks.common.view import Lessons, Reader, View
from ladderlab.campaign.checks import require_accepted
from ladderlab.campaign.plan import FROZEN_SEED
from ladderlab.core.arguments import refuse
from ladderlab.core.arrays import Indices, Rows
from ladderlab.core.errors import InputError
from ladderlab.core.ladder import Ladder
from ladderlab.core.operation import SEED_BYTES
from ladderlab.core.progress import Progress
from ladderlab.core.slices import refuse_slices
from ladderlab.core.window import Window
from ladderlab.core.wording import command, option
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs, Rig
from ladderlab.signal.segment import MOST_SAMPLES
from ladderlab.store import Capture


def ladder_of(capture: Capture, firmware: Firmware | None) -> Ladder:
    """The ladder under attack. Traces without firmware are taken for those of outside code."""
    ladder = capture.operation.ladder if firmware is None else modelled_ladder(firmware) or firmware.ladder
    if ladder is None:
        raise InputError(f"the attacks need a ladder, and {capture.operation.title} has none")
    return ladder


def why_not_on(attack: Attack, ladder: Ladder) -> str | None:
    """Why the attack does not apply to this ladder's curve, if it does not."""
    if attack.special_point is None or attack.special_point in ladder.special_points:
        return None
    other = f". `{command(f'attack {attack.instead}')}` takes its place" if attack.instead else ""
    return f"{attack.name} does not apply to this curve, which has no point of {attack.special_point}{other}"


def wanted_options(attack: Attack, ladder: Ladder | None) -> dict[str, Any]:
    """The options of `ladderlab.capture` that record what `attack` needs."""
    if ladder is None:
        raise InputError(
            f"{attack.name} does not apply: it needs the ladder of a key agreement, and this is none"
        )
    if why := why_not_on(attack, ladder):
        raise InputError(why)
    point = {} if attack.special_point is None else {"point": ladder.special_points[attack.special_point]}
    window = "cycles" if attack.ranks else "steps"
    return {"inputs": attack.inputs, **point, "traces": attack.traces, window: "all"}


def require_fit(attack: Attack, window: Window | None) -> None:
    if not attack.takes_slices:
        refuse_slices(window, attack.name)


def usable_traces(capture: Capture, attack: Attack, ladder: Ladder, limit: int | None) -> Indices:
    """The traces of one key that serve the attack best."""
    chosen = np.arange(len(capture))
    if capture.groups is not None and capture.inputs_kind == "fixed-vs-random-key":
        chosen = chosen[capture.groups == 0]
    if capture.points is not None and attack.special_point is not None:
        # The attack itself says what is wrong if no point suits it.
        suits = np.array(
            [
                ladder.kind_of_point(point.tobytes()) == attack.special_point
                for point in capture.points[chosen]
            ],
            bool,
        )
        chosen = chosen[suits] if suits.any() else chosen
    elif (
        capture.inputs_kind == "fixed-vs-random-point" and capture.groups is not None and capture.groups.any()
    ):
        # An average over random points has no data left in it, and a repeated point teaches CPA nothing.
        chosen = chosen[capture.groups == 1]
    return chosen[:limit]


def _reader(capture: Capture, chosen: Indices, samples: int) -> Reader:
    traces = capture.traces
    return lambda index, part: traces[int(chosen[index]), slice(*part.indices(samples))]


def _joined_reader(capture: Capture) -> Reader:
    joined = capture.traces[:].reshape(-1)
    return lambda index, part: joined[part]


def blind_view(
    capture: Capture,
    attack: Attack,
    chosen: Indices,
    firmware: Firmware | None,
    step_samples: int | None,
    progress: Progress,
    lessons: Lessons | None = None,
    most_steps: int | None = None,
) -> View:
    """The view of the traces `chosen`. It has no clone yet. `most_steps` shortens a window of steps."""
    count, samples = len(chosen), capture.traces.shape[1]
    window, ladder = capture.window, ladder_of(capture, firmware)
    require_fit(attack, window)
    if window and window.slice:
        refuse({"step_samples": step_samples}, "has no use, since these traces say where each slice starts")
    one_step_each = step_samples == samples and window is None and count > 1
    if samples * (len(capture) if one_step_each else 1) > MOST_SAMPLES:
        raise InputError(f"an attack takes traces of up to {MOST_SAMPLES:,} samples: record fewer steps")
    steps = window.steps if window else None
    if steps and most_steps and most_steps < len(steps):
        samples, steps = samples * most_steps // len(steps), steps[:most_steps]
    view = View(
        _joined_reader(capture) if one_step_each else _reader(capture, chosen, samples),
        count=1 if one_step_each else count,
        samples=samples * len(capture) if one_step_each else samples,
        operation=capture.operation,
        ladder=ladder,
        points=None if capture.points is None else capture.points[chosen],
        outputs=capture.outputs[chosen],
        public_key=capture.public_key,
        window=steps,
        cycles=range(window.start, window.stop) if window and not steps else None,
        is_sliced=bool(window and window.slice),
        step_samples=step_samples,
        samples_per_cycle=max(1, round(capture.settings.get("samples_per_cycle") or 1)),
        public_seed=FROZEN_SEED if capture.frozen_rng else None,
        remedy=command("capture", *(firmware.flags if firmware else ()), **wanted_options(attack, ladder)),
        progress=progress,
        lessons=lessons or Lessons(),
    )
    if not count:
        view.unsuitable("the capture has no trace of the fixed key")
    if attack.needs_points and view.points is None:
        view.unsuitable(
            f"{attack.name} needs each trace's input point, which an import takes as {option('points')}"
        )
    if attack.from_first_step and view.window is not None and view.window.start:
        view.unsuitable(
            f"{attack.name} predicts each step from the bits before it, and this capture starts at "
            f"step {view.window.start}, not 0"
        )
    if attack.place_steps and ladder.variant is None and view.cycles and view.cycles.start:
        view.unsuitable(
            f"{attack.name} predicts each step from the bits before it, and this capture starts at "
            f"cycle {view.cycles.start:,}, not 0"
        )
    return view


def clone_on(rig: Rig) -> Clone:
    """A clone that records on `rig`, and gives nothing else of it away."""
    # No capture draws from this stream, so the clone never shares noise or randomness with its victim.
    random = np.random.default_rng(int.from_bytes(b"ladderlab clone", "big"))

    def record(
        keys: Rows,
        points: Rows,
        first: int,
        stop: int,
        seeds: Rows | None,
        unit: Literal["steps", "cycles"] = "steps",
    ) -> NDArray[np.int16]:
        tables = [np.atleast_2d(rows) for rows in (keys, points, seeds) if rows is not None]
        count = max(map(len, tables))
        keys, points, *chosen = (
            np.broadcast_to(rows, (count, rows.shape[1])).astype(np.uint8) for rows in tables
        )
        drawn, noise = random.integers(0, 256, (2, count, SEED_BYTES), np.uint8)
        inputs = Inputs(keys, points, chosen[0] if chosen else drawn, noise)
        traces, replies = rig.record(inputs, Window(first, stop, unit))
        require_accepted(inputs, replies)
        return traces

    jitters = not rig.abilities.repeatable or bool(rig.settings().get("jitter"))
    return Clone(record, jitters, lanes=rig.abilities.lanes)
