"""What an attack found."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from math import sqrt
from typing import TYPE_CHECKING, Annotated

from pydantic import PlainSerializer, computed_field
from scipy.special import ndtri

from ladderlab.assessments.key_recovery.drawing import AttackPicture, draw
from ladderlab.assessments.key_recovery.score import LEAK_LEVEL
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
    """The swap bits from `first_step` on. With a key they are the corrected ones."""
    first_step: int | None = None
    """The step of the first bit. It is None where the capture does not say, and no key shows it."""
    confidence: tuple[_Rounded, ...] = ()
    """For each bit, the attack's own estimate that it was right: from 0.5, no guess, to 1."""
    polarity_known: bool = True
    """False if all of `swap_bits` may be inverted."""
    bits_right: float | None = None
    """The share of guessed bits that were right before the search. It needs `secret/`, or the key."""
    bits_scored: int = 0
    p_value: float | None = None
    """How often guessing does as well."""
    wrong_steps: tuple[int, ...] = ()
    """The places in `swap_bits` of the bits that were guessed wrongly."""
    gave_up: bool = False
    traces: int = 0
    step_samples: int | None = None
    warnings: tuple[str, ...] = ()
    _picture: Hidden[AttackPicture | None] = field(default=None, compare=False)
    _control: Hidden[AttackResult | None] = None
    """The same attack with the randomness frozen, if it was needed and there is one."""
    _doubt: Hidden[str | None] = None
    """Why that control does not count."""

    @cached_property
    def _result(self) -> Result:
        # With fewer right than this share, guessing does as well too often for the bits to count as a leak.
        share = 0.5 - ndtri(LEAK_LEVEL / 2) / (2 * sqrt(self.bits_scored)) if self.bits_scored else None
        covered = Coverage.of_traces(
            self._setup, share if share and share <= 1 else None, "share of swap bits right"
        )
        return Result(
            self._setup,
            self._finding,
            self._grounds,
            NOTHING if self._finding == "refused" else covered,
            counted(self.traces, "trace"),
            self._doubt or ("its bits cannot be scored" if self.bits_right is None else None),
            self._control._result if self._control else None,
        )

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
        """The verdict's grounds, in a sentence or two."""
        control = self._control
        if control is not None and not control.leaks:
            return f"{self._grounds} The attack fails with the randomness frozen too."
        if control is None or self.outcome != "nothing found":
            return sentences(
                self._grounds, self._doubt and f"The control does not count, since {self._doubt}."
            )
        return (
            f"Nothing found in {self._result.effort}. {self._grounds} "
            "With the randomness frozen the attack "
            f"{'recovers the key' if control.key else 'finds the leak'}."
        )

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
        return draw(title, self.origin, self._setup.models, self._picture or self.reason)

    def __repr__(self) -> str:
        return f"<{self.attack} on {self.subject or 'imported traces'}: {self.verdict}. {self.reason}>"
