"""What a fault attack found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ladderlab.assessments.fault_attacks.drawing import Picture, draw
from ladderlab.assessments.key_recovery.drawing import draw as draw_sentence
from ladderlab.assessments.key_recovery.live import LiveResult
from ladderlab.assessments.key_recovery.sightings import Evidence
from ladderlab.campaign.setup import Setup
from ladderlab.core.schema import Hidden
from ladderlab.core.wording import counted
from ladderlab.rigs.glitch import Glitch

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def noun_for(setup: Setup) -> str:
    """What the faults of this setup are called."""
    return "skip" if setup.sees_inside else "glitch"


@dataclass(frozen=True, repr=False)
class FaultAttackResult(LiveResult):
    """What `dfa` or `safe-error` found. `swap_bits` has a ? for a step with no guess."""

    faults: int = 0
    """The victim's runs, each with one instruction skipped. The next four numbers add up to this."""
    harmless: int = 0
    refusals: int = 0
    wrong_outputs: int = 0
    silences: int = 0
    clone_faults: int = 0
    """The faulted runs of the clone from which the time was learnt."""
    offset: int | None = None
    """The cycle of the skips, from the start of their steps, or if it is negative, from the end."""
    skipped: Evidence | None = None
    """The instruction that the skips hit, whatever came of them. The attack never learns this."""
    glitch: Glitch | None = None
    """On a board, the setting of the glitches that stood for the skips."""
    delay: int | None = None
    """On a board, how many cycles ahead of its instruction each glitch was fired."""
    calibration_faults: int = 0
    """The glitches that found that delay, on the attacker's own keys."""
    _picture: Hidden[Picture | None] = field(default=None, compare=False)

    @property
    def _effort(self) -> str:
        return counted(self.faults, noun_for(self._setup))

    def figure(self) -> Figure:
        """What came of each skip, by its time in the run, and the swap bits that were read from that."""
        title = f"{self.attack} on {self.subject}: {self.verdict}"
        if self._picture is None:
            return draw_sentence(title, self.origin, (), self.reason)
        return draw(title, self.origin, self._picture)
