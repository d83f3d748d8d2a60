"""The window in which a scope gives an attack every step of one execution."""

from __future__ import annotations

from contextlib import suppress

from ladderlab.campaign.setup import Setup
from ladderlab.campaign.slicing import step_cycles
from ladderlab.core.errors import InputError
from ladderlab.core.progress import notes
from ladderlab.core.slices import SWAP
from ladderlab.core.wording import option
from ladderlab.firmware.parts import part_files
from ladderlab.rigs.scopes import slice_room


def in_one_run(setup: Setup) -> Setup:
    """`setup` with only the swap of each step, if its scope can hold those and cannot hold the whole steps.

    Firmware that picks its points by address shows its bits all over a step, and keeps its whole steps.
    """
    firmware, rig, window = setup.image, setup.rig, setup.window
    if not (rig and window and window.steps) or firmware.variant.indexed:
        return setup
    if not (room := slice_room(rig.scope, rig.serial, len(window.steps), rig.samples_per_cycle or 1)):
        return setup
    with suppress(InputError):  # steps of uneven length have no slices
        if room < step_cycles(firmware, window, firmware.timing_name(None)):
            return _swaps_within(setup, room) or setup
    return setup


def _swaps_within(setup: Setup, room: int) -> Setup | None:
    """The swaps in at most `room` cycles each. The plain swap treats each word alike, so it may be cut."""
    swaps = setup.changed(slice=SWAP)
    assert swaps.window is not None
    if len(swaps.window.slice or ()) > room:
        if not part_files(setup.image)["swap"].endswith("/swap_mask.c"):
            return None
        swaps = setup.changed(slice=(0, room))
    notes.info(
        f"A whole run does not fit the scope's memory, so this records {swaps.window}. "
        f"For whole steps, give {option('steps', 'all')}."
    )
    return swaps
