"""The frame of the attacks that run their victim themselves, and so read no capture."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.assessments.result import NOTHING, Coverage, Result
from ladderlab.campaign.choose import SHORTCUTS
from ladderlab.core.arguments import refuse
from ladderlab.core.errors import InputError
from ladderlab.core.plotting import Drawable
from ladderlab.core.schema import Hidden
from ladderlab.core.wording import counted, sentences

FULL_TRACES = 20_000
"""A user who asks for t-tests of fewer traces than this is in a hurry, and gets the quick attack."""

_ALWAYS_TAKEN = ("firmware", *SHORTCUTS, "key", "seed", "frozen_rng", "timing", "jobs")


@dataclass(frozen=True, repr=False)
class LiveResult(AttackResult):
    """The result of such an attack. Its judge says what it covered, since no capture does."""

    _covered: Hidden[Coverage] = field(default_factory=lambda: NOTHING)

    @property
    def _effort(self) -> str:
        return counted(self.traces, "trace")

    @cached_property
    def _result(self) -> Result:
        return Result(
            self._setup,
            self._finding,
            self._grounds,
            self._covered,
            self._effort,
            self._doubt,
            self._control._result if self._control else None,
            self._twin,
            self._places,
            self.no_control,
        )

    def _for_report(self, command: str, detail: str = "") -> Result:
        """This as a cell of a report. Without a `detail`, it has the effort for a key or the right bits."""
        if not detail and self.key:
            detail = f"from {self._effort}"
        elif not detail and self.leaks and self.bits_right is not None:
            detail = f"{round(self.bits_right * self.bits_scored)} of {self.bits_scored} bits"
        plots: list[tuple[str, Drawable]] = [("The attack", self)]
        if self._control is not None:
            plots.append((f"Its control, {self._on_twin}", self._control))
        return replace(
            self._result,
            reason=sentences(self.reason, *(f"Warning: {each}." for each in self.warnings)),
            detail=detail,
            plots=plots,
            command=command,
        )


def taken_options(
    name: str, arguments: Mapping[str, Any], taken: Collection[str], because: Mapping[str, str]
) -> dict[str, Any]:
    """Those of the `arguments` of `ladderlab.attack` that choose the firmware and the key, or are `taken`.

    Any other is refused. `because` has the reason by keyword, and under "" the reason for all the rest.
    """
    options = {**arguments, **arguments["recording"]}
    if options["capture"] is not None:
        raise InputError(f"{name} runs its victim itself, and reads no capture: name the firmware instead")
    if options["engine"] == "native":
        del options["engine"]
    kept = (*_ALWAYS_TAKEN, *taken)
    for keyword, value in options.items():
        if keyword not in (*kept, "name", "progress", "recording"):
            refuse({keyword: value}, f"does not go with {name}, which {because.get(keyword, because[''])}")
    return {keyword: options[keyword] for keyword in kept if keyword in options}
