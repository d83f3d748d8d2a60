"""Rigs run firmware and record its power: a simulator, or a board on a scope."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from ladderlab.core.errors import InputError

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware
    from ladderlab.rigs.base import Rig

SCOPES = ("auto", "sim", "hardware")


def _check_range(flag: str, value: Any, low: int, high: int, *, whole: bool = False) -> None:
    is_number = isinstance(value, Integral if whole else Real)
    if not (is_number and low <= value <= high):
        raise InputError(
            f"{flag} must be a {'whole ' if whole else ''}number from {low} to {high:,}, not {value}"
        )


def chosen_scope(scope: str) -> str:
    """`scope`, with `auto` replaced by the environment's LADDERLAB_SCOPE if that is set."""
    source = "--scope"
    if scope == "auto" and os.environ.get("LADDERLAB_SCOPE"):
        source, scope = "LADDERLAB_SCOPE", os.environ["LADDERLAB_SCOPE"].strip()
    if scope not in SCOPES:
        raise InputError(f"unknown {source} {scope!r}: choose from {', '.join(SCOPES)}")
    return scope


def resolve_scope(scope: str, serial: str | None = None, gain: float | None = None) -> str:
    """`sim` or `hardware`. For `auto`, a scope that is attached counts, whether or not it will open."""
    from ladderlab.core.progress import notes
    from ladderlab.rigs.chipwhisperer import usb

    scope = chosen_scope(scope)
    flag = "--serial" if serial is not None else "--gain" if gain is not None else None
    if scope == "sim" and flag:
        raise InputError(f"{flag} is for a scope, and this runs on the simulator: add --scope hardware")
    if scope != "auto":
        return scope
    if flag or usb.attached():
        return "hardware"
    notes.info("No ChipWhisperer is attached: using the simulator.")
    return "sim"


def scope_of(firmware: Firmware, scope: str, serial: str | None = None, gain: float | None = None) -> str:
    """As `resolve_scope`, but an image that cannot be flashed is always simulated."""
    if firmware.flashable:
        return resolve_scope(scope, serial, gain)
    if chosen_scope(scope) == "hardware" or serial is not None or gain is not None:
        raise InputError("an --elf image runs on the simulator only: for a board, give its code as --source")
    return "sim"


def open_rig(
    firmware: Firmware,
    scope: str = "auto",
    *,
    timing: str | None = None,
    noise: float = 1.0,
    jitter: float = 0.0,
    samples_per_cycle: int = 1,
    jobs: int | None = None,
    serial: str | None = None,
    gain: float | None = None,
) -> Rig:
    """The rig that runs `firmware`. Every job gets its rig here."""
    _check_range("--noise", noise, 0, 1000)
    _check_range("--jitter", jitter, 0, 1000)
    _check_range("--samples-per-cycle", samples_per_cycle, 1, 16, whole=True)
    if jobs is not None:
        _check_range("--jobs", jobs, 1, 1024, whole=True)
    if gain is not None:
        _check_range("--gain", gain, -15, 65)
    if scope_of(firmware, scope, serial, gain) == "hardware":
        from ladderlab.rigs.chipwhisperer.rig import HardwareRig

        for flag, given in (("--timing", timing), ("--noise", noise != 1), ("--jitter", jitter)):
            if given:
                raise InputError(f"{flag} is for the simulator, and this runs on a board: add --scope sim")
        gain = None if gain is None else float(gain)
        return HardwareRig(firmware, serial=serial, gain=gain, samples_per_cycle=int(samples_per_cycle))

    from ladderlab.rigs.sim.rig import SimulatedRig

    return SimulatedRig(
        firmware,
        timing=timing,
        noise=float(noise),
        jitter=float(jitter),
        samples_per_cycle=int(samples_per_cycle),
        jobs=jobs,
    )


def reopen_rig(firmware: Firmware, origin: str, settings: Mapping[str, Any], jobs: int | None = None) -> Rig:
    """A rig like the one whose `origin` and `settings()` these are."""
    known = {
        name: settings[name]
        for name in ("timing", "noise", "jitter", "samples_per_cycle", "serial", "gain")
        if name in settings
    }
    return open_rig(firmware, "sim" if origin == "simulated" else "hardware", jobs=jobs, **known)


def attached_target(scope: str = "auto", serial: str | None = None) -> str | None:
    """The target that has the attached chip's ID, or None on the simulator."""
    if resolve_scope(scope, serial) == "sim":
        return None
    from ladderlab.rigs.chipwhisperer.station import Station

    with Station(serial) as station:
        return station.target().name


def shared_rig(
    firmwares: Iterable[Firmware],
    scope: str = "auto",
    serial: str | None = None,
    gain: float | None = None,
    samples_per_cycle: int = 1,
) -> dict[str, Any]:
    """Arguments of `open_rig` that give all of `firmwares` one rig, and a gain at which none clips."""
    firmwares = list(firmwares)
    if any(scope_of(firmware, scope, serial, gain) == "sim" for firmware in firmwares):
        return {"scope": "sim"}
    from ladderlab.rigs.chipwhisperer import usb

    serial, gains = usb.choose(serial).serial, []
    for firmware in firmwares if gain is None else ():
        with open_rig(firmware, "hardware", serial=serial, samples_per_cycle=samples_per_cycle) as rig:
            if "gain" not in rig.settings():
                break
            gains.append(rig.settings()["gain"])
    gain = min(gains, default=gain)
    return {"scope": "hardware", "serial": serial} | ({} if gain is None else {"gain": gain})


def stitched_runs(settings: Mapping[str, Any]) -> int | None:
    """How many runs make each trace of a capture with these settings, if they are several."""
    runs = settings.get("stitched")
    return runs if type(runs) is int and runs > 1 else None


def stitching_note(settings: Mapping[str, Any]) -> str | None:
    """What every verdict on stitched traces has to say."""
    if (runs := stitched_runs(settings)) is None:
        return None
    return (
        f"Each trace is stitched from {runs:,} runs with a replayed seed, which an attacker could not have."
    )


def require_hardware(scope: str, why: str) -> None:
    """For jobs that only a board can do. LADDERLAB_SCOPE=sim keeps them off it, too."""
    if chosen_scope(scope) == "sim":
        raise InputError(f"{why}: add --scope hardware")
