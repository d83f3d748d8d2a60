"""What the attacks on chosen points found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ladderlab.assessments.key_recovery.drawing import draw
from ladderlab.assessments.key_recovery.live import LiveResult
from ladderlab.core.schema import Hidden, LongNumber

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class ChosenPointResult(LiveResult):
    queries: int = 0
    """How often the victim was sent a point. A query may have several traces."""
    _draw: Hidden[Callable[[str, str, tuple[str, ...]], Any] | None] = field(default=None, compare=False)
    """Draws the plot, given its title, the origin and the power models."""

    @property
    def _effort(self) -> str:
        return "1 query" if self.queries == 1 else f"{self.queries:,} queries"

    def figure(self) -> Figure:
        """What each query gave."""
        title = f"{self.attack} on {self.subject}: {self.verdict}"
        if self._draw is None:
            return draw(title, self.origin, (), self.reason)
        figure: Figure = self._draw(title, self.origin, self.covered.models)
        return figure


@dataclass(frozen=True, repr=False)
class ZeroValueResult(ChosenPointResult):
    """What `zero-value` found. `swap_bits` ends with the last step that showed its zero."""

    clone_traces: int = 0
    separation: float | None = None
    """How many standard deviations lie between one trace with the zero and one without, on the clone."""
    taken_back: int = 0
    """How often a later step showed that the best guess so far was wrong."""


@dataclass(frozen=True, repr=False)
class TwistResult(ChosenPointResult):
    """What `twist` found. It reads no traces and guesses no swap bits."""

    modulus: LongNumber | None = None
    residues: tuple[LongNumber, ...] = ()
    """What the first answer says of the key: its residue if it is below n / 2, and if it is above."""
    residue: LongNumber | None = None
    """The one of those that the key has. It is None unless the attack found a leak."""
    bits_learnt: float = 0.0
    """How much of the key that is: the logarithm of the modulus to base 2."""
