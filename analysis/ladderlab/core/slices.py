"""A window of steps of which only the same few cycles of each are recorded."""

from __future__ import annotations

from typing import Any

import numpy as np

from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.core.wording import option

SWAP = "swap"
"""The name of the slice that reaches from a step's start to the end of its swap."""
STEP_CYCLES = "step_cycles"
"""The setting in which a rig tells how many cycles lie between two slices' starts."""


class SliceWindow(Window):
    """A trace of it holds the slice of each step, one after another. It equals no window of whole steps."""

    _cycles: range
    is_swap: bool
    """Whether the slice was chosen as the swap, which has other cycles in another build."""

    @classmethod
    def of(cls, steps: range, cycles: range, *, is_swap: bool = False) -> SliceWindow:
        window = cls(steps.start, steps.stop)
        window._cycles, window.is_swap = cycles, is_swap
        return window

    def __str__(self) -> str:
        each = "each of " if self.slices > 1 else ""
        return f"cycles {self._span}{' (the swap)' if self.is_swap else ''} of {each}steps {self.span}"

    def __repr__(self) -> str:
        return f"<window of {self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SliceWindow) and (self.steps, self.slice) == (other.steps, other.slice)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((self.steps, self.slice))

    @property
    def slice(self) -> range:
        return self._cycles

    @property
    def _span(self) -> str:
        return f"{self._cycles.start}:{self._cycles.stop}"

    @property
    def choice(self) -> str:
        """The value of the option `slice` that chooses it."""
        return SWAP if self.is_swap else self._span

    @property
    def slices(self) -> int:
        """How many slices a trace has: one for each step."""
        return self.stop - self.start

    @property
    def keyword(self) -> str:
        return "slice"

    @property
    def whole(self) -> Window:
        """The same steps, uncut."""
        return Window(self.start, self.stop)

    def until(self, stop: int) -> SliceWindow:
        return self.of(range(self.start, stop), self._cycles, is_swap=self.is_swap)

    def samples(self, per_cycle: int) -> int:
        return self.slices * len(self._cycles) * per_cycle

    def in_whole(self, samples: Indices, step_cycles: int, per_cycle: int) -> Indices:
        """Where these samples lie in a trace of the whole steps.

        >>> SliceWindow.of(range(4, 6), range(10, 12)).in_whole(np.arange(4), 100, 1).tolist()
        [10, 11, 110, 111]
        """
        steps, columns = np.divmod(samples, len(self._cycles) * per_cycle)
        return np.asarray((steps * step_cycles + self._cycles.start) * per_cycle + columns)

    def step_cycles(self, high: int, slack: int = 0) -> int:
        """The length of a step, if the trigger is high for so many cycles, give or take `slack`."""
        each = round(high / self.slices)
        self.require_even(high, each, slack)
        if self._cycles.stop > each:
            raise InputError(
                f"{option('slice')} {self._span} goes past the end of a step, which takes {each:,} cycles"
            )
        return each

    def require_even(self, high: int, step_cycles: int, slack: int = 0) -> None:
        """Refuse a run whose steps did not take `step_cycles` each."""
        if abs(high - self.slices * step_cycles) > slack:
            raise uneven(f"steps {self.span} took {high:,} cycles, not {self.slices} x {step_cycles:,}")

    def to_json(self) -> dict[str, Any]:
        cycles = {"start": self._cycles.start, "stop": self._cycles.stop, "swap": self.is_swap}
        return super().to_json() | {"slice": cycles}


def uneven(evidence: str) -> InputError:
    return InputError(
        f"slices are cut at a fixed distance, and this firmware's steps differ in length ({evidence}): "
        f"record whole steps, with {option('steps')} and without {option('slice')}, and see `cw timing`"
    )


def refuse_slices(window: Window | None, job: str) -> None:
    """Refuse a window of slices for a job that reads whole steps."""
    if isinstance(window, SliceWindow):
        raise InputError(
            f"{job} needs whole steps, and these traces have only {window}: record without {option('slice')}"
        )
