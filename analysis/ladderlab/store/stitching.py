"""The caveat of a capture whose traces were too long for the scope, and were joined from several runs."""

from collections.abc import Mapping
from typing import Any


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
