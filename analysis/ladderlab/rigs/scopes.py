"""Decides between the simulator and a board, from the `scope` option and from what is attached."""

import os
from typing import Literal

from ladderlab.core.arguments import one_of, refuse
from ladderlab.core.errors import InputError
from ladderlab.core.progress import notes
from ladderlab.core.wording import option
from ladderlab.rigs.chipwhisperer import usb

SCOPES = ("auto", "sim", "hardware")
Scope = Literal["sim", "hardware"]


def chosen_scope(scope: str) -> str:
    """`scope`, with `auto` replaced by the environment's LADDERLAB_SCOPE if that is set."""
    if scope != "auto" or not os.environ.get("LADDERLAB_SCOPE"):
        return one_of("scope", scope, SCOPES)
    if (scope := os.environ["LADDERLAB_SCOPE"].strip()) not in SCOPES:
        raise InputError(f"unknown LADDERLAB_SCOPE {scope!r}: choose from {', '.join(SCOPES)}")
    return scope


def resolve_scope(
    scope: str, serial: str | None = None, gain: float | None = None, phase: float | str | None = None
) -> Scope:
    """The rig that `scope` means.

    For `auto`, a scope that is attached counts, whether or not it will open.
    """
    scope = chosen_scope(scope)
    if scope == "sim":
        why = f"is for a scope, and this runs on the simulator: add {option('scope', 'hardware')}"
        refuse({"serial": serial, "gain": gain, "phase": phase}, why)
        return "sim"
    if scope == "hardware" or (serial, gain, phase) != (None, None, None) or usb.attached():
        return "hardware"
    notes.info("No ChipWhisperer is attached: using the simulator.")
    return "sim"


def attached_target(scope: str = "auto", serial: str | None = None) -> str | None:
    """The target that the attached board's firmware names, or None on the simulator."""
    if resolve_scope(scope, serial) == "sim":
        return None
    from ladderlab.rigs.chipwhisperer.station import Station

    with Station(serial) as station:
        return station.target().name


def slice_room(scope: str, serial: str | None, steps: int, per_cycle: int = 1) -> int:
    """How many cycles of each of so many steps the attached scope holds of one run, as slices.

    It is 0 for a scope without segments, and for the simulator, which holds whole steps.
    """
    if resolve_scope(scope, serial) == "sim" or not any(it.model.is_husky for it in usb.attached()):
        return 0
    from ladderlab.rigs.chipwhisperer.segments import longest_slice
    from ladderlab.rigs.chipwhisperer.station import Station

    with Station(serial) as station:
        return longest_slice(station.scope.segment_room, steps, per_cycle)


def require_hardware(scope: str, why: str) -> None:
    """Refuse the simulator for a job that only a board can do. LADDERLAB_SCOPE=sim is refused too."""
    if chosen_scope(scope) == "sim":
        raise InputError(f"{why}: add {option('scope', 'hardware')}")
