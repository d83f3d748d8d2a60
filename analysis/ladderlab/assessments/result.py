"""What any assessment concludes, and the one rule by which it may conclude that nothing was found."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from pydantic import computed_field

from ladderlab.assessments.control import Twin, mismatch, why_no_frozen_twin
from ladderlab.assessments.place import Sighting
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import InputError
from ladderlab.core.plotting import Drawable
from ladderlab.core.schema import Document
from ladderlab.core.wording import flag, listed
from ladderlab.firmware.documents import AboutFirmware
from ladderlab.firmware.image import Firmware

Finding = Literal["key recovered", "leaks", "refused", "not run", "counted"]
"""The outcomes that stand by themselves. A cost is `counted`: it is neither good nor bad."""
Outcome = Literal[Finding, "nothing found", "inconclusive"]

_LEAKS: dict[Outcome, bool] = {"key recovered": True, "leaks": True, "nothing found": False, "refused": False}


@dataclass(frozen=True)
class Coverage(Document):
    """What an assessment looked at. Its outcome says nothing about anything else."""

    window: str
    """The part of the run, such as "steps 0:8" or "whole run"."""
    varied: tuple[str, ...] = ()
    """What differed from run to run: some of "key", "point", "seed" and "fault"."""
    models: tuple[str, ...] = ()
    """The power models behind its traces. Measured traces have none, and an import has what its file kept."""
    smallest_effect: float | None = None
    """The smallest effect that it would have reported. It is None where no effect could have shown."""
    effect_unit: str = ""
    extent: str = ""
    """A few more words on what was tried, where the other fields do not say it all."""

    @classmethod
    def of_traces(cls, setup: Setup, smallest_effect: float | None, unit: str) -> Coverage:
        """The coverage of an assessment that reads the traces of `setup`."""
        inputs, firmware = setup.inputs, setup.firmware
        varied = [] if inputs.kind in (None, "fixed") else [str(inputs.kind).rpartition("-")[2]]
        if firmware is not None and firmware.variant.randomized and not inputs.frozen_rng:
            varied.append("seed")
        window = WHOLE_RUN if setup.spans_run else str(setup.window or "the imported samples")
        if setup.window and setup.window.slice:
            window = f"only {window}"
        return cls(window, tuple(varied), setup.models, smallest_effect, unit)

    @property
    def phrase(self) -> str:
        """All of this as the bracket that ends a result's first sentence.

        >>> Coverage("steps 0:8", ("point", "seed"), ("classic",), 0.276, "standard deviations").phrase
        '(steps 0:8; point and seed varied; model classic; smallest effect 0.276 standard deviations)'
        """
        parts = [self.window, f"{listed(self.varied)} varied" if self.varied else "no input known to vary"]
        if self.extent:
            parts.append(self.extent)
        if self.models:
            parts.append(f"{'model' if len(self.models) == 1 else 'models'} {listed(self.models)}")
        if self.smallest_effect is None:
            parts.append("no effect could have shown")
        else:
            parts.append(f"smallest effect {self.smallest_effect:.3g} {self.effect_unit}".rstrip())
        return f"({'; '.join(parts)})"


WHOLE_RUN = "whole run"
T_TEST_UNIT = "standard deviations"
NOTHING = Coverage("nothing")


def moving_call(setup: Setup) -> str | None:
    """Why traces of a window that was chosen by a call cannot clear that call, if they cannot."""
    if not (setup.during and setup.window and setup.window.moves) or setup.spans_run:
        return None
    return (
        f"{setup.during.words} is not at the same cycles in every run, so some runs may have it outside "
        f"the window: test the whole run, with {flag('cycles')} all"
    )


@dataclass(frozen=True, eq=False)
class Result:
    """An assessment's conclusion, with its evidence.

    No field can say "nothing found". `outcome` derives that, from a matching control that leaks.
    """

    setup: Setup
    finding: Finding | None
    """What was found. It is None if the assessment ran and saw nothing."""
    reason: str
    """The outcome's grounds, in a sentence or two."""
    covered: Coverage = NOTHING
    effort: str = ""
    """How much was looked at, such as "2,000 traces"."""
    doubt: str | None = None
    """Why seeing nothing would mean nothing, whatever the control says."""
    control: Result | None = None
    twin: Twin = "frozen"
    """How the control's conditions must differ from these."""
    places: Sequence[Sighting] = ()
    """Where in the source it found something, each with what it found there, worst first."""
    no_control: str | None = None
    """Why this firmware can have no control for an attack. `cw check` then lists it as not covered."""
    detail: str = ""
    """A few words to stand under the outcome in a matrix."""
    plots: Sequence[tuple[str, Drawable]] = ()
    """Its plots, each after its caption."""
    command: str = ""
    """The `cw` command that repeats it."""
    value: float | None = None
    """What was counted, if the outcome is a count. `effort` then spells it out."""
    figures: Mapping[str, Any] = field(default_factory=dict)
    """Further numbers for a report's tables, as JSON."""
    key_in_reach: bool = False
    """Whether the key ranks so low that a longer search than ours would find it."""

    def __post_init__(self) -> None:
        if self.finding not in (None, *get_args(Finding)):
            raise ValueError(f"{self.finding!r} follows from a control, and cannot be given as a finding")
        if self.control is not None and (why := mismatch(self.setup, self.control.setup, self.twin)):
            raise InputError(f"the control cannot vouch for this result: {why}")
        if self.finding is None and self.doubt is None and self.covered.window == str(self.setup.window):
            object.__setattr__(self, "doubt", moving_call(self.setup))

    @classmethod
    def not_run(cls, setup: Setup, detail: str, why: str) -> Result:
        return cls(setup, "not run", f"Not run: {why.rstrip('.')}.", detail=detail)

    @property
    def outcome(self) -> Outcome:
        if self.finding is not None:
            return self.finding
        is_moot = self.doubt is not None or (self.twin == "frozen" and why_no_frozen_twin(self.setup))
        return "nothing found" if self.control and self.control.leaks and not is_moot else "inconclusive"

    @property
    def leaks(self) -> bool | None:
        """True for a leak or a key, False for "nothing found" or a refusal, and otherwise None."""
        return _LEAKS.get(self.outcome)


def worst(results: Sequence[Result]) -> Result:
    """The first of several results that leaks; else the first that is inconclusive; else the first."""
    return min(results, key=lambda result: (True, None, False).index(result.leaks))


class Assessed(AboutFirmware, Drawable):
    """The base of the public results. Each keeps its own figures, and takes its outcome from a `Result`."""

    @property
    @abstractmethod
    def _result(self) -> Result: ...

    @property
    def _firmware(self) -> Firmware | None:
        return self._result.setup.firmware

    @computed_field
    @property
    def outcome(self) -> Outcome:
        """One of: key recovered, leaks, nothing found, inconclusive, refused."""
        return self._result.outcome

    @computed_field
    @property
    def covered(self) -> Coverage:
        """The part of the run, what was varied, the power models, and the smallest effect that would show."""
        return self._result.covered
