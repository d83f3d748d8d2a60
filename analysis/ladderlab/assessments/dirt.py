"""What flat, clipped, repeated and outlying traces mean for a verdict."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ladderlab.core.progress import Progress, no_progress
from ladderlab.rigs.chipwhisperer.models import MODELS
from ladderlab.signal.flaws import Flaw, in_words
from ladderlab.store import Capture
from ladderlab.store.dirt import Dirt


def rails_of(origin: str, settings: Mapping[str, Any]) -> tuple[int, int] | None:
    """The lowest and the highest sample that a rig with these settings gives. An import's are not known."""
    if origin == "simulated":
        return np.iinfo(np.int16).min, np.iinfo(np.int16).max
    model, bits = MODELS.get(str(settings.get("scope"))), settings.get("bits")
    if origin == "measured" and model is not None and isinstance(bits, int) and 1 <= bits <= model.bits:
        return model.rails(bits)
    return None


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
