"""What `ladderlab.calibrate` gives."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import computed_field

from ladderlab.assessments.calibration.drawing import Curves, draw
from ladderlab.campaign.setup import Setup
from ladderlab.core.plotting import Drawable
from ladderlab.core.schema import Hidden
from ladderlab.firmware.documents import AboutFirmware
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.leakage import Leakage

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class CalibrationResult(AboutFirmware, Drawable):
    """A power model that was fitted to a rig or a capture, and how well it fits. It draws itself in Jupyter.

    A share is that of the variance above the noise, in the half of the runs that the fit did not see.
    """

    explained: float
    default_model: str
    explained_by: dict[str, float]
    """The share of other models by their labels, on the same alignment, with only their gain refitted."""
    cycles_measured: int
    """The cycles from the first to the last in which the data shows, in the stretch that was fitted."""
    cycles_predicted: int
    """The simulator's count of the same."""
    timing: str
    delay: int | None
    """By how many cycles the samples lag. It is None if the stretch does not start at the trigger."""
    waits: dict[str, float]
    """The cycles that the board takes beyond each simulated cycle of a class."""
    rule_error: float
    """By how many cycles the delay and the waits miss the alignment, on average."""
    noise: float
    """The noise's standard deviation, in the unit of the samples."""
    noise_correlation: float
    signal: float
    """The standard deviation of what the model predicts, in the same unit."""
    phase: int
    """The sample of each cycle that was fitted."""
    traces: int
    stretch: tuple[int, int]
    """The simulated cycles that were fitted, from the trigger's rise and without the last."""
    window_cycles: int
    """The simulated cycles of the whole window."""
    out: Path | None
    alignment: Path | None
    """The file in which a measured capture keeps the alignment."""
    _leakage: Hidden[Leakage]
    _setup: Hidden[Setup]
    _curves: Hidden[Curves]

    @property
    def _firmware(self) -> Firmware:
        return self._setup.image

    @computed_field
    @property
    def origin(self) -> str:
        return self._setup.origin

    @computed_field
    @property
    def explained_by_default(self) -> float:
        return self.explained_by[self.default_model]

    @property
    def subject(self) -> str:
        """What a title calls the traces."""
        return f"{self.traces:,} {self.origin} runs of {self._firmware.subject}"

    def __repr__(self) -> str:
        return f"<calibration that explains {self.explained:.0%} of {self.subject}>"

    def figure(self) -> Figure:
        """The shares explained, the board's cycles against the simulator's, and the signal over the noise."""
        shares = {"this calibration": self.explained} | {
            f"{name} (the default)" if name == self.default_model else name: share
            for name, share in self.explained_by.items()
        }
        cycles = f"{self.cycles_measured:,} cycles measured, {self.cycles_predicted:,} predicted"
        if self.delay is not None:
            cycles += f"; the scope's delay is {self.delay:,}"
        return draw(f"Calibration from {self.subject}", self.origin, shares, cycles, self.noise, self._curves)
