"""What came of the glitches on a board."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import computed_field

from ladderlab.assessments.faults.aimed import sightings
from ladderlab.assessments.faults.result import Escape, FaultResult, interval
from ladderlab.assessments.glitches.places import Placing
from ladderlab.assessments.glitches.sweep import Cell, draw_sweep, why_no_fault
from ladderlab.assessments.result import Coverage, Result
from ladderlab.core.plotting import new_figure
from ladderlab.core.schema import Hidden, Named
from ladderlab.core.wording import counted, flag, sentences
from ladderlab.rigs.glitch import Glitch

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FEWEST_FAULTS = 10
"""Finding nothing counts only after so many refusals, and as many wrong outputs of the control."""


@dataclass(frozen=True, kw_only=True, repr=False)
class GlitchResult(FaultResult):
    """What `ladderlab.fault` counted on a board. A glitch that missed is `harmless`."""

    glitch: Glitch | None
    """The campaign's setting. If the sweep made no fault, it is None and there was no campaign."""
    sweep: tuple[Cell, ...]
    placing: Placing | None
    """It is None if the campaign has no wrong output to place."""
    run_cycles: int | None
    """How long a healthy run took on the board, if the scope can count that."""
    simulated_cycles: int
    _swept: Hidden[Glitch]
    """The kind and the unit of the sweep's glitches."""

    @cached_property
    def _result(self) -> Result:
        return Result(
            self._setup,
            "leaks" if self.escaped else None,
            self._on_random,
            self._covered,
            counted(self.faults, "glitch"),
            self._doubt,
            control=self._control._result if self._control else None,
            twin="unprotected",
            places=sightings(self._causes, "random"),
        )

    @property
    def _covered(self) -> Coverage:
        """Glitches that miss test nothing, so the share is of those that are known to have struck."""
        struck = self.detected + self.wrong_output
        return replace(
            super()._covered,
            smallest_effect=interval(0, struck)[1] if struck else None,
            effect_unit="of the glitches that made a fault",
            extent=f"{self._swept.kind} glitches at random times",
        )

    @property
    def _doubt(self) -> str | None:
        if self.glitch is None:
            return why_no_fault(self.sweep, self._swept.kind)
        if self.detected < FEWEST_FAULTS:
            return (
                f"only {self.detected} of them made a fault that the firmware refused, and that takes "
                f"{FEWEST_FAULTS}: try more {flag('faults')}, or another setting"
            )
        if self._control is not None and self._control.wrong_output < FEWEST_FAULTS:
            return (
                f"the same glitches gave only {counted(self._control.wrong_output, 'wrong output')} on base, "
                f"and the control needs {FEWEST_FAULTS}: try more {flag('faults')}, or another setting"
            )
        return None

    @property
    def _swept_wrong(self) -> int:
        return sum(cell.wrong_output for cell in self.sweep)

    @property
    def escaped(self) -> bool:
        """Whether any glitch released a wrong output, in the campaign or in the sweep."""
        return bool(self.wrong_output or self._swept_wrong)

    @property
    def _on_random(self) -> str:
        glitches, covered = counted(self.faults, "glitch"), self._covered.phrase
        if self.wrong_output:
            return f"{self.wrong_output:,} of {glitches} released a wrong output {covered}."
        if self.escaped:
            return f"No wrong output in {glitches}, but the sweep released {self._swept_wrong:,} {covered}."
        return f"No wrong output in {glitches} {covered}." if self.glitch else "No campaign was run."

    @computed_field
    @property
    def verdict(self) -> str:
        if self.escaped:
            return self._on_random
        if self._doubt or self._control is None:
            return sentences(
                self._on_random, f"That is inconclusive, since {self._doubt or 'it has no control'}."
            )
        control = (
            f"On base, the same glitches released {counted(self._control.wrong_output, 'wrong output')}."
        )
        return sentences(self._on_random, control)

    @computed_field
    @cached_property
    def escapes(self) -> tuple[Named[Escape], ...]:
        """Where glitches led to wrong outputs, if that is known."""
        return super().escapes if self.placing and self.placing.are_known else ()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"control": self._control and self._control.counts()}

    def figure(self) -> Figure:
        """The sweep, if there was one, and the campaign's outcomes over the time of the glitch."""
        title = f"{self._swept.kind.capitalize()} glitches in {self.subject}: "
        title += (
            f"a wrong output in {self.wrong_output:,} of {self.faults:,} runs" if self.glitch else "no fault"
        )
        heights = [3] * bool(self.sweep) + [2] * bool(self.trials)
        figure, axes = new_figure(
            title, self.origin, rows=len(heights), size=(10, 1.5 + 1.2 * sum(heights)), heights=heights
        )
        if self.sweep:
            draw_sweep(axes[0], self.sweep, self.glitch, self._swept.unit)
        if self.trials:
            self._draw_shares(axes[-1], "glitches")
            axes[-1].set(xlim=(0, self.cycles), xlabel=f"cycle of the glitch: {self.glitch}")
            axes[-1].xaxis.set_major_formatter("{x:,.0f}")
        return figure
