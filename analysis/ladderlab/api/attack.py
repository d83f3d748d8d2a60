"""`cw attack`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ladderlab.api._arguments import choose_firmware
from ladderlab.assessments.key_recovery.control import check_control, with_control
from ladderlab.assessments.key_recovery.judge import RIG_SETTINGS, run_attack, subject_of
from ladderlab.assessments.key_recovery.make_view import wanted_options
from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.assessments.key_recovery.sweep import AttackSweep, SweepPoint
from ladderlab.attacks import load_attack
from ladderlab.attacks.common.attack import Attack
from ladderlab.campaign.plan import Plan
from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError
from ladderlab.core.progress import Progress
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.protocol import Status
from ladderlab.operations.x25519 import X25519
from ladderlab.rigs import open_rig
from ladderlab.store import Capture, open_capture

_LEVELS = {"noise": (1, 2, 4, 8, 16, 32), "traces": (1, 3, 10, 30, 100)}
_MANY_TRACES = (8, 12, 16, 32, 64)


def attack(
    name: str,
    capture: Capture | PathLike | None = None,
    *,
    clone: str | None = None,
    control: Capture | PathLike | None = None,
    step_samples: int | None = None,
    traces: int | None = None,
    engine: str = "native",
    firmware: Firmware | None = None,
    target: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    progress: Progress | None = None,
    **recording: Any,
) -> AttackResult:
    """Run an attack on a capture, using at most `traces` of its traces.

    `clone` is "sim" or "hardware"; by default it is of the capture's kind. `control` is a capture with frozen
    randomness, without which a failed attack is inconclusive. The firmware arguments say what an imported
    capture ran. `engine` may be "scared" or "lascar" for CPA.

    Without a capture, this records one that suits the attack, and its control if one is needed, and keeps
    neither. `recording` then takes the keyword arguments of `ladderlab.capture`.
    """
    chosen = load_attack(name, engine)
    for flag, value in (("--traces", traces), ("--step-samples", step_samples)):
        if value is not None and not (isinstance(value, Integral) and value >= 1):
            raise InputError(f"{flag} must be a whole number of 1 or more, not {value}")
    if clone not in (None, "sim", "hardware"):
        raise InputError(f"unknown --clone {clone!r}: choose from sim, hardware")
    scope, serial = recording.get("scope", "auto") if capture is None else "sim", recording.get("serial")
    if capture is None or firmware or target or variant or validate:
        firmware = choose_firmware(
            firmware, target, variant, validate, scope, serial if capture is None else None
        )
    if capture is not None:
        recording.pop("serial", None)  # it names the clone's scope

    def run(subject: Capture, most: int | None) -> AttackResult:
        options: dict[str, Any] = {"clone": clone, "step_samples": step_samples, "progress": progress}
        options["serial"] = None if clone == "sim" else serial
        return run_attack(chosen, subject, firmware=firmware, traces=most, **options)

    if capture is None:
        assert firmware is not None
        if control is not None:
            raise InputError("--control goes with a capture: without one, the control is recorded too")
        options = _capture_options(chosen, recording) | ({} if traces is None else {"traces": traces})
        if refusal := _refusal(chosen, firmware, options):
            return refusal
        with _recorded(firmware, options, progress) as recorded:
            result = run(recorded, None)
        if result.leaks or options.get("frozen_rng") or not firmware.variant.randomized:
            return result
        with _recorded(firmware, options | {"frozen_rng": True}, progress) as frozen:
            return with_control(result, run(frozen, None))

    if recording:
        flags = ", ".join("--" + flag.replace("_", "-") for flag in recording)
        raise InputError(f"{flags} cannot change a capture that is already recorded")
    opened = open_capture(capture)
    if firmware and opened.firmware and firmware.build_hash != opened.firmware.build_hash:
        raise InputError(f"the capture has its own firmware ({subject_of(opened.firmware)}): name no other")
    if control is not None:
        check_control(opened, open_capture(control))
    result = run(opened, traces)
    if result.leaks or control is None:
        return result
    return with_control(result, run(open_capture(control), result.traces))


def attack_sweep(
    name: str,
    *,
    over: str = "noise",
    levels: Sequence[float] | None = None,
    seeds: int = 5,
    seed: int = 0,
    firmware: Firmware | None = None,
    target: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    progress: Progress | None = None,
    **recording: Any,
) -> AttackSweep:
    """Repeat an attack on the simulator at each level of `over`: "noise" or "traces".

    Each level has `seeds` runs, with the seeds from `seed` on.
    `recording` takes the other keyword arguments of `ladderlab.capture`.
    """
    chosen = load_attack(name)
    if over not in _LEVELS:
        raise InputError(f"unknown --over {over!r}: choose from {', '.join(_LEVELS)}")
    if over in recording:
        raise InputError(f"the sweep sets --{over}: give its values as --levels")
    if recording.pop("scope", "sim") not in ("sim", "auto"):
        raise InputError("a sweep runs on the simulator only")
    if not (isinstance(seeds, Integral) and 2 <= seeds <= 10_000):
        raise InputError(f"--seeds must be from 2 to 10,000, not {seeds}")
    usual = _MANY_TRACES if over == "traces" and chosen.traces > 1 else _LEVELS[over]
    ordered = sorted(set(usual if levels is None else levels))
    if over == "traces" and not (ordered and all(level >= 1 and level % 1 == 0 for level in ordered)):
        raise InputError("--levels must be whole numbers of traces, each 1 or more")
    if over == "noise" and not (ordered and all(0 <= level <= 1000 for level in ordered)):
        raise InputError("--levels must be multiples of the default noise, each from 0 to 1,000")
    firmware = choose_firmware(firmware, target, variant, validate)
    options = _capture_options(chosen, recording) | {"scope": "sim"}
    if refusal := _refusal(chosen, firmware, options):
        raise InputError(f"there is nothing to sweep. {refusal.reason}")

    points: list[SweepPoint] = []
    for level in ordered:
        results = []
        for index in range(seeds):
            if progress:
                progress("Sweeping", len(points) * seeds + index, len(ordered) * seeds)
            varied = {over: int(level) if over == "traces" else level, "seed": seed + index}
            with _recorded(firmware, options | varied, None) as recorded:
                results.append(run_attack(chosen, recorded))
        points.append(SweepPoint.of(level, results))
    return AttackSweep(chosen.name, subject_of(firmware), over, seeds, tuple(points))


def _capture_options(chosen: Attack, recording: dict[str, Any]) -> dict[str, Any]:
    by_cycles = {} if recording.get("cycles") is None else {"steps": None}
    return wanted_options(chosen, X25519.ladder) | by_cycles | recording


@contextmanager
def _recorded(firmware: Firmware, options: dict[str, Any], progress: Progress | None) -> Iterator[Capture]:
    from ladderlab.api.capture import capture

    with TemporaryDirectory(prefix="ladderlab-", ignore_cleanup_errors=True) as folder:
        yield capture(out=Path(folder) / "capture", firmware=firmware, progress=progress, **options)


def _refusal(chosen: Attack, firmware: Firmware, options: dict[str, Any]) -> AttackResult | None:
    """The result, if the firmware will not compute on the point that the attack needs."""
    if chosen.special_point is None:
        return None
    settings = {name: options[name] for name in (*RIG_SETTINGS, "serial", "gain") if name in options}
    with open_rig(firmware, options.get("scope", "auto"), **settings) as rig:
        inputs, _ = Plan("fixed", point=options["point"]).inputs(0, 1)
        status = Status(int(rig.run(inputs).status[0]))
    if not status.is_refusal:
        return None
    reason = f"The firmware refuses the point before it uses the key: {status.reason}."
    return AttackResult(chosen.name, rig.origin, "refused", reason, subject_of(firmware))
