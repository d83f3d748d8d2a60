"""What flat, clipped, repeated and outlying traces mean for a verdict."""

from __future__ import annotations

from collections.abc import Sequence

from ladderlab.core.progress import Progress, no_progress
from ladderlab.rigs.rails import rails_of
from ladderlab.signal.flaws import Flaw, in_words
from ladderlab.store import Capture
from ladderlab.store.dirt import Dirt


def dirt_of(capture: Capture, progress: Progress = no_progress) -> Dirt:
    return capture._dirt(rails_of(capture.origin, capture.settings), progress)


def doubt_of(flaws: Sequence[Flaw], control_flaws: Sequence[Flaw] = ()) -> str | None:
    """Why finding nothing in traces with these flaws, or beside a control with those, means nothing."""
    if flaws:
        return f"{in_words(flaws)}, which can hide a leak"
    return f"in its control {in_words(control_flaws)}" if control_flaws else None


def dirt_doubt(
    capture: Capture, control: Capture | None = None, progress: Progress = no_progress
) -> str | None:
    """Why finding nothing in a capture means nothing, if its traces or its control's are dirty."""
    flaws = dirt_of(capture, progress).flaws
    return doubt_of(flaws, () if flaws or control is None else dirt_of(control, progress).flaws)
