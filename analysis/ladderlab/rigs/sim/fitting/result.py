"""The result of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ladderlab.core.arrays import Doubles, Indices
from ladderlab.core.errors import InputError
from ladderlab.firmware.leakage import TERMS, Leakage, Term
from ladderlab.rigs.sim.fitting import scoring
from ladderlab.rigs.sim.fitting.regression import OFFSETS, Covariances
from ladderlab.rigs.sim.fitting.scaling import Measured, scaled_leakage
from ladderlab.rigs.sim.fitting.scoring import Aligned

_CARRIED_OVER = "assumed: another model's level, in proportion to the signal that depends on the data"


@dataclass(frozen=True, eq=False)
class LeakageFit:
    """A power model that was fitted on the first half of the runs, and its score on the second."""

    explained: float
    """The share of the held-out variance above the noise that the model explains, from 0 to 1."""
    cycles: Indices = field(repr=False)
    """Each slot's measured cycle, as an index of the samples. It is outside them if it was not recorded."""
    scored: range
    """The measured cycles that were fitted and scored: those from the first slot to the last."""
    phase: int
    """The sample within a cycle at which the data shows most. The model describes that sample."""
    terms: list[Term]
    """What one bit adds to the sample at the response's peak, in the samples' unit and with their sign."""
    response: list[float] = field(repr=False)
    """How a cycle's level shows in that cycle and in those after it. The largest value is 1."""
    pulse_decay: float | None
    """A pulse falls as exp(-pulse_decay * t) within its cycle. It is None with one sample a cycle."""
    noise: float
    """The standard deviation of what the model leaves in the quietest tenth of the cycles."""
    noise_correlation: float
    """The correlation of that noise from one cycle to the next."""
    first_half: Aligned = field(repr=False)
    second_half: Aligned = field(repr=False)

    def share_of(self, terms: Sequence[Term], taps: Sequence[float] | None = None) -> float:
        """The held-out share that other weights explain on this alignment. `predict` has the details."""
        return scoring.share(self.second_half.samples, self.predict(terms, taps), self.noise)

    def predict(self, terms: Sequence[Term], taps: Sequence[float] | None = None) -> Doubles:
        """What other weights predict for `second_half.samples`, as scored cycles x runs.

        With `taps`, only a gain is fitted to the first half. Without them, a whole response is. Either way,
        the terms may move together by up to two cycles, since the alignment's origin is a convention.
        """
        level, length = self.first_half.level(terms), len(self.response)
        if taps is not None:
            level, length = scoring.predicted(level, taps), 1
        unit = level.std() or 1.0
        covariances = Covariances(
            (level / unit).astype(np.float32)[..., None], self.first_half.samples, length
        )
        fits = [covariances.best_response(shift[:, None]) for shift in np.eye(len(OFFSETS))]
        best = int(np.argmax([explained for _, explained in fits]))
        response = np.convolve(fits[best][0] / unit, [1.0] if taps is None else taps)
        return scoring.predicted(scoring.delayed(self.second_half.level(terms), OFFSETS[best]), response)

    def signal_of(self, terms: Sequence[Term]) -> float:
        """The standard deviation of the level that these weights give, over the first half of the runs."""
        return float(self.first_half.level(terms).std())

    def to_leakage(self, levels_like: Leakage, source: str) -> Leakage:
        """The fit as a model for the simulator, in which more current gives a higher sample.

        The levels cannot be fitted, so they are those of `levels_like`, in proportion to the signal that
        depends on the data. `source` says where the fitted numbers come from.
        """
        if unknown := sorted({term.name for term in self.terms} - set(TERMS)):
            raise InputError(
                f"the simulator has no term named {', '.join(unknown)}. "
                f"Name each bus as one of {', '.join(TERMS)}"
            )
        known = [term for term in levels_like.terms if term.name in self.first_half.names]
        if not (self.terms and self.signal_of(known)):
            raise InputError("the fit has no weights, or none of the other model's buses vary in its runs")
        measured = Measured(self.terms, self.response, self.pulse_decay, self.noise, self.noise_correlation)
        # A probe may be wired either way round. Set and flipped bits draw current, on the whole.
        current = self.first_half.level([term._replace(weight=1.0) for term in self.terms])
        if np.sum(current * self.first_half.level(self.terms)) < 0:
            measured = measured._replace(terms=[term._replace(weight=-term.weight) for term in self.terms])
        ratio = self.signal_of(self.terms) / self.signal_of(known)
        return scaled_leakage(measured, levels_like, ratio, source, source, _CARRIED_OVER)
