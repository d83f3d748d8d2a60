"""What an attack found."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from pydantic import PlainSerializer, computed_field

from ladderlab.assessments.control import TWIN_WORDS, Twin
from ladderlab.assessments.key_recovery.attempt import Attempt
from ladderlab.assessments.key_recovery.drawing import draw
from ladderlab.assessments.key_recovery.pool import Pool
from ladderlab.assessments.key_recovery.sightings import Evidence
from ladderlab.assessments.place import Sighting
from ladderlab.assessments.result import NOTHING, Assessed, Coverage, Finding, Outcome, Result
from ladderlab.campaign.setup import Setup
from ladderlab.core.schema import Hex, Hidden
from ladderlab.core.wording import counted, sentences

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Rounded = Annotated[float, PlainSerializer(lambda value: round(value, 6))]


@dataclass(frozen=True, repr=False)
class AttackResult(Assessed):
    """What `ladderlab.attack` found."""

    attack: str
    _setup: Hidden[Setup] = field(compare=False)
    _finding: Hidden[Finding | None]
    _grounds: Hidden[str]
    """What the attack itself showed, before any control."""
    subject: str = ""
    """The firmware in words, if it is known."""
    key: Hex | None = None
    """The clamped key. It is None unless one was found that matches the public key."""
    swap_bits: str = ""
    """The swap bits of the first attempt, from `first_step` on. With a key they are the corrected ones."""
    first_step: int | None = None
    """The step of the first bit. It is None where the capture does not say, and no key shows it."""
    confidence: tuple[_Rounded, ...] = ()
    """For each bit, the attack's own estimate that it was right: from 0.5, no guess, to 1."""
    polarity_known: bool = True
    """False if all of `swap_bits` may be inverted."""
    bits_right: float | None = None
    """The share of right bits in all attempts, before the search. It needs `secret/`, or the key."""
    bits_scored: int = 0
    p_value: float | None = None
    """How often guessing does as well."""
    wrong_steps: tuple[int, ...] = ()
    """The places in `swap_bits` of the bits that were guessed wrongly."""
    gave_up: bool = False
    traces: int = 0
    step_samples: int | None = None
    warnings: tuple[str, ...] = ()
    attempts: int = 0
    """How often the attack was run, each time on other swap bits."""
    no_control: str | None = None
    """Why an inconclusive attack can have no control on this firmware, if it can have none."""
    steps_confidence: _Rounded | None = None
    """The attack's own estimate that it cut the trace into its steps, and not at some other length."""
    _attempt: Hidden[Attempt | None] = field(default=None, compare=False)
    _pool: Hidden[Pool] = field(default_factory=Pool)
    _has_new_keys: Hidden[bool] = False
    _places: Hidden[tuple[Sighting, ...]] = ()
    _control: Hidden[AttackResult | None] = None
    """The same attack on the twin, if that was needed and there is one."""
    _twin: Hidden[Twin] = "frozen"
    _doubt: Hidden[str | None] = None
    """Why that control does not count."""

    @cached_property
    def _result(self) -> Result:
        covered = Coverage.of_traces(self._setup, self._pool.smallest_share, "share of swap bits right")
        if self._attempt and (tried := self._attempt.tried):
            steps = f"steps 0:{len(self._attempt.guess.log_odds)}"
            window = str(tried) if self._setup.window else f"{steps} of {covered.window}"
            covered = replace(covered, window=window, extent="" if tried.steps else steps)
        if self._has_new_keys and "key" not in covered.varied:
            covered = replace(covered, varied=("key", *covered.varied))
        doubt = self._doubt
        if self._finding is None and self.bits_right is None:
            doubt = doubt or "its bits cannot be scored"
        elif self._finding is None and covered.smallest_effect is None:
            doubt = doubt or "its bits are too few to tell any attack from guessing"
        return Result(
            self._setup,
            self._finding,
            self._grounds,
            NOTHING if self._finding == "refused" else covered,
            counted(self.traces, "trace"),
            doubt,
            self._control._result if self._control else None,
            self._twin,
            self._places,
            self.no_control,
        )

    @property
    def _on_twin(self) -> str:
        """The control in a few words, such as "with the plain swap"."""
        assert self._control is not None
        words = TWIN_WORDS.get(self._twin)
        return words.lower() if words else f"on {self._control._setup.image.label}"

    @computed_field
    @property
    def origin(self) -> str:
        return self._setup.origin

    @computed_field
    @property
    def verdict(self) -> Outcome:
        """The same word as `outcome`."""
        return self.outcome

    @computed_field
    @property
    def reason(self) -> str:
        """The verdict's grounds. The first sentence ends in what was covered."""
        control, parts = self._control, list[str | None]([self._grounds])
        if control is not None and not control.leaks:
            parts.append(f"The attack fails {self._on_twin} too.")
        elif control is not None and self.outcome == "nothing found":
            success = "recovers the key" if control.key else "finds the leak"
            parts = [
                f"Nothing found in {self._result.effort}.",
                *parts,
                f"{self._on_twin.capitalize()} the attack {success}.",
            ]
        elif control is not None and self.outcome != "refused":
            parts.append(f"The control does not count, since {self._result.doubt}.")
        if self.no_control:
            why = "" if self.no_control in self._grounds else f": {self.no_control}"
            parts.append(f"This firmware is not covered{why}.")
        if self._finding == "refused":
            return sentences(*parts)
        return re.sub(r"\.(?= |$)", lambda _: f" {self.covered.phrase}.", sentences(*parts), count=1)

    @computed_field
    @property
    def evidence(self) -> tuple[Evidence, ...]:
        """Where in the firmware an attack that succeeded found its evidence, strongest first."""
        return tuple(map(Evidence.of, self._places))

    @computed_field
    @property
    def leaks(self) -> bool | None:
        """True for a key or for bits better than chance; None if the attack proves nothing either way."""
        return self._result.leaks

    @computed_field
    @property
    def stitched(self) -> int | None:
        """How many runs make each trace, if they are several."""
        return self._setup.stitched

    def figure(self) -> Figure:
        """The average step, where in it the attack found its evidence, and each bit's log odds."""
        title = f"{self.attack}{self.subject and ' on ' + self.subject}: {self.verdict}"
        title += f" (stitched from {self.stitched:,} runs)" if self.stitched else ""
        cycles = self._setup.window.slice if self._setup.window else None
        return draw(title, self.origin, self._setup.models, self._attempt or self.reason, cycles)

    def __repr__(self) -> str:
        return f"<{self.attack} on {self.subject or 'imported traces'}: {self.verdict}. {self.reason}>"
