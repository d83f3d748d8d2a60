"""What a profiled attack found."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from scipy import stats

from ladderlab.assessments.key_recovery.pool import POWER
from ladderlab.assessments.key_recovery.ranking.drawing import draw
from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.assessments.result import Coverage, Result
from ladderlab.attacks.profiling.profile import Profile
from ladderlab.attacks.profiling.scan import chance_limit
from ladderlab.core.schema import Hidden
from ladderlab.core.wording import counted, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, kw_only=True)
class ProfiledResult(AttackResult):
    """What `ladderlab.attack("profiled")` found. Information is in bits, and a rank is a binary logarithm."""

    perceived_information: float | None
    """What one trace tells of each swap bit, from 0 to 1, in runs of the clone that the profile never saw."""
    clone_bits_right: float | None
    """The share of right swap bits in those runs."""
    key_information: float
    """What the bytes in one trace tell of the whole key, in such runs."""
    scalar_information: float
    """The same for the bytes of the scalar, where that is not the key itself."""
    capture_information: float | None
    """What the traces under attack told of each swap bit. It needs `secret/`, or the key."""
    log2_rank: float | None
    """The place of the true key among the candidates, by all evidence. It needs `secret/`, or the key."""
    log2_rank_by_bytes: float | None
    """The same by the key's own bytes alone."""
    log2_rank_of_scalar: float | None
    """The place of a blinded scalar among all scalars: the lowest of any trace."""
    log2_candidates: float
    """The number of all keys. A key and its negative count as one where they have the same scalar."""
    shares: str | None
    """How the two shares of the steps' bits were found, if they were."""
    clone_runs: int
    _profile: Hidden[Profile] = field(compare=False)
    _gap: Hidden[str | None] = None
    """Why finding nothing would mean nothing, whatever the control says."""

    @cached_property
    def _result(self) -> Result:
        profile, share = self._profile, None
        if profile.steps is not None:
            # A sample that moves by d standard deviations gives the right bit with the probability Φ(d / 2).
            sigmas = chance_limit(profile.steps.grid.width) + stats.norm.ppf(POWER)
            share = float(stats.norm.cdf(sigmas / profile.steps.surveyed**0.5))
        least = [f"{each.least:.2f} {each.name}" for each in profile.stretches if each.least < 1]
        covered = replace(
            Coverage.of_traces(self._setup, share, "share of swap bits right"),
            extent=f"bytes from a correlation of {listed(least)}" if least else "no bytes sought",
        )
        return replace(super()._result, covered=covered, doubt=self._doubt or self._gap)

    def figure(self) -> Figure:
        """Where in the run the clone shows bytes, where in a step it shows bits, and each bit's log odds."""
        assert self._attempt is not None
        title = f"{self.attack} on {self.subject}: {self.verdict}"
        if self.key is None and self.log2_rank is not None:
            title += f", rank 2^{self.log2_rank:.0f} after {counted(self.traces, 'trace')}"
        return draw(title, self.origin, self._setup.models, self._profile, self._attempt)
