"""Rigs run firmware and record its power: a simulator, or a board on a scope."""

from __future__ import annotations

import os
from collections.abc import Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from ladderlab.errors import InputError, RigError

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


def open_rig(
    firmware: Firmware,
    scope: str = "auto",
    *,
    timing: str | None = None,
    noise: float = 1.0,
    jitter: float = 0.0,
    samples_per_cycle: int = 1,
    jobs: int | None = None,
) -> Rig:
    """The rig that runs `firmware`. Every job gets its rig here."""
    _check_range("--noise", noise, 0, 1000)
    _check_range("--jitter", jitter, 0, 1000)
    _check_range("--samples-per-cycle", samples_per_cycle, 1, 16, whole=True)
    if jobs is not None:
        _check_range("--jobs", jobs, 1, 1024, whole=True)
    if chosen_scope(scope) == "hardware":
        raise RigError("this ladderlab has no hardware rig: use --scope sim")

    from ladderlab.rigs.simulated import SimulatedRig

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
        for name in ("timing", "noise", "jitter", "samples_per_cycle")
        if name in settings
    }
    return open_rig(firmware, "sim" if origin == "simulated" else "hardware", jobs=jobs, **known)
