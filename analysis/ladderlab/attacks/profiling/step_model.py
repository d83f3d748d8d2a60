"""Reads one bit from each step: where it shows itself, and where its two shares do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from ladderlab.attacks.profiling.grid import Survey
from ladderlab.attacks.profiling.runs import Runs, Samples
from ladderlab.attacks.profiling.scan import chance_limit, points_of_interest
from ladderlab.attacks.profiling.shares import Masked, masks_in_stream, share_by_covariance
from ladderlab.core.arrays import Doubles, Floats, Indices, Mask
from ladderlab.signal.floors import TINY

_REACH_CYCLES = 8
"""A discriminant also reads this many cycles on each side of a sample that leaks."""
_MOST_COLUMNS, _STEPS_PER_COLUMN = 256, 32
"""It reads at most this many columns, and has at least 32 steps to learn the weight of each."""
_MOST_STEPS = 60_000
"""It is fitted to at most this many steps, beyond which it gains next to nothing."""
_SHRINKAGE = 1e-4
"""The covariance is drawn this little towards a sphere, so that traces without noise can be fitted too."""
_SUREST = 14.0
"""The log odds from one trace stay below this. A million to one is more than the clone's runs can confirm."""
_ODD_STEP = 4.0
"""A step is scaled by itself if its leak differs from the others' by this many standard errors."""
_PLAIN = 0.9
"""Shares are not sought of a bit that correlates this well with its own discriminant."""
_TURNS = 3
"""Without known masks, the shares are fitted in turns, each from a discriminant of the other."""
_MOST_GAIN, _BETTER_GAINS = 4.0, 4.0
"""Calibration scales a discriminant by at most 4. It changes nothing for a gain of less than 4 nats."""
_LEAST_GAIN = 10.0
"""Shares whose masks are not known are kept if they make the bits of fresh runs so many nats likelier."""

IN_STREAM = "in the generator's stream"


@dataclass(frozen=True)
class Discriminant:
    """A linear discriminant of one bit, with its offset and scale in each step."""

    columns: Indices
    weights: Floats
    offsets: Doubles
    scales: Doubles
    sigmas: Floats
    """How each column of the grid follows the bit, in standard deviations of chance."""
    correlation: float
    """How well the discriminant follows the bit in the runs that it was fitted to."""

    @classmethod
    def fit(cls, survey: Survey, bits: Mask, samples_per_cycle: int) -> Discriminant | None:
        """The discriminant of `bits`, which are runs x steps. It is None if no column follows them."""
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        sigmas, varies = survey.sigmas(bits), (bits != bits[0]).any(axis=0)
        hits = np.flatnonzero(np.abs(sigmas) > chance_limit(len(sigmas)))
        if not len(hits):
            return None
        most = int(np.clip(len(bits) * varies.sum() // _STEPS_PER_COLUMN, 2, _MOST_COLUMNS))
        columns = points_of_interest(hits, sigmas[hits], _REACH_CYCLES * samples_per_cycle, most, len(sigmas))
        runs, spread = _MOST_STEPS // int(varies.sum()), survey.spread[columns] + np.float32(1)
        values = survey.centred(columns, runs)[:, varies].reshape(-1, len(columns)) / spread
        analysis = LinearDiscriminantAnalysis("lsqr", _SHRINKAGE).fit(values, bits[:runs, varies].reshape(-1))
        weights = (analysis.coef_[0] / spread).astype(np.float32)
        scores = (survey.grid.at(survey.traces, columns) @ weights).astype(np.float64)
        return cls(columns, weights, *_by_step(scores, bits, varies), sigmas, _correlation(scores, bits))

    def log_odds(self, values: Samples) -> Doubles:
        """The log odds of a 1, from its `columns` of some runs: runs x steps x columns."""
        return np.asarray((values @ self.weights - self.offsets) * self.scales)


def _correlation(scores: Doubles, bits: Mask) -> float:
    first, second = (each - each.mean(axis=0) for each in (scores, bits))
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + TINY))


def _by_step(scores: Doubles, bits: Mask, varies: Mask) -> tuple[Doubles, Doubles]:
    """The offsets and scales that make log odds of the scores. Some code leaks in only some of its steps."""
    signs = 2.0 * bits - 1
    centred, energy = signs - signs.mean(axis=0), np.maximum(len(bits) * signs.var(axis=0), TINY)
    own = (centred * scores).sum(axis=0) / energy
    own_noise = (scores - own * signs).var(axis=0) * len(bits) / max(len(bits) - 2, 1)
    usual, noise = np.median(own[varies]), np.median(own_noise[varies])
    is_odd = np.abs(own - usual) > _ODD_STEP * np.sqrt(own_noise / energy)
    is_odd |= own_noise > noise * (1 + _ODD_STEP * np.sqrt(2 / len(bits)))
    gaps = np.where(is_odd, own, usual)
    scales = 2 * gaps / (np.where(is_odd, np.maximum(own_noise, noise), noise) + TINY)
    return (scores - gaps * signs).mean(axis=0), scales * varies


def _xor(first: Doubles, second: Doubles) -> Doubles:
    """The log odds of the xor of two bits."""
    return np.asarray(np.logaddexp(first, second) - np.logaddexp(0, first + second))


@dataclass(frozen=True)
class StepModel:
    """The discriminants of a step's swap bit, or of its bit of the scalar."""

    key_bits: bool
    plain: Discriminant | None
    shares: tuple[Discriminant, Discriminant] | None = None
    how_found: str = ""
    """How the shares were found, in words."""
    shows_share: bool = False
    """Whether one share is known to show, even if no second one was found."""
    gains: tuple[float, ...] = (1.0, 1.0, 1.0)
    """The factors of the three discriminants that make the probabilities true in fresh runs."""
    persistence: float = 0.0
    """The share of the errors in the log odds that comes again in every trace of one key."""

    @classmethod
    def fit(cls, survey: Survey, runs: Runs, masked: Masked, *, key_bits: bool) -> StepModel:
        bits = runs.step_bits(key_bits=key_bits)[:, survey.grid.numbers]
        width = runs.view.samples_per_cycle
        model = cls(key_bits, Discriminant.fit(survey, bits, width))
        # Our ladder hands each step its swap bit, so shares of another bit are sought only on a clear sign.
        is_unlikely = key_bits and runs.view.ladder.variant is not None and not masked.is_clear
        if is_unlikely or (model.plain and model.plain.correlation > _PLAIN):
            return model
        if (masks := masks_in_stream(survey, runs, bits, masked.columns)) is not None:
            first, second = (Discriminant.fit(survey, each, width) for each in (masks, masks ^ bits))
            if first and second:
                return replace(model, shares=(first, second), how_found=IN_STREAM)
        if masked.is_clear:
            scores, how = survey.centred(masked.columns[:1])[:, :, 0], "among runs with one seed"
        else:
            weights = share_by_covariance(survey, bits)
            columns, how = np.argsort(-np.abs(weights))[:_MOST_COLUMNS], "by their covariance"
            scores = survey.centred(columns) @ (weights / (survey.spread + 1))[columns].astype(np.float32)
        pair = _in_turns(survey, bits, scores > 0, width)
        return replace(model, shares=pair, how_found=how, shows_share=masked.is_clear or masks is not None)

    @property
    def parts(self) -> list[Discriminant]:
        return [*filter(None, [self.plain]), *(self.shares or ())]

    @property
    def columns(self) -> Indices:
        """The columns of the grid that it reads."""
        return np.concatenate([np.zeros(0, np.intp), *(part.columns for part in self.parts)])

    def log_odds(self, values: Samples) -> Doubles:
        """The log odds of a 1 in each run and step, from its `columns`: runs x steps x columns."""
        return self._joined(self._raw(values), self.gains)

    def calibrated(self, values: Samples, bits: Mask, group: int) -> StepModel:
        """This model with true probabilities in fresh runs, and without the parts that tell nothing there."""
        raw, signs = self._raw(values), 2.0 * bits - 1

        def loss(gains: Sequence[float]) -> float:
            return float(np.logaddexp(0, -signs * self._joined(raw, gains)).sum())

        if not self.parts:
            return self
        fitted = optimize.minimize(
            loss, self.gains, method="L-BFGS-B", bounds=[(0, _MOST_GAIN)] * 3, tol=1e-6
        )
        alone, *of_shares = fitted.x.tolist() if fitted.fun < loss(self.gains) - _BETTER_GAINS else self.gains
        best = loss([alone, *of_shares])
        # Two shares whose masks are known were each found beyond doubt, however little they tell together.
        has_shares = self.shares and (self.how_found == IN_STREAM or loss([alone, 0, 0]) > best + _LEAST_GAIN)
        has_plain = self.plain and loss([0, *of_shares]) > best + _BETTER_GAINS
        model = replace(
            self,
            plain=self.plain if has_plain else None,
            shares=self.shares if has_shares else None,
            gains=(alone if has_plain else 0.0, *(of_shares if has_shares else (0.0, 0.0))),
        )
        # A trace tells more of some steps than of others, and only what is left can come again.
        right = signs * self._joined(raw, model.gains)
        errors = (right - right.mean(axis=0)).reshape(-1, group, bits.shape[1])
        shared = (errors.sum(axis=1) ** 2).mean() / (group * (errors**2).mean() + TINY)
        return replace(model, persistence=float(np.clip((shared - 1) / (group - 1), 0, 1)))

    def over_traces(self, total: Doubles, traces: int) -> Doubles:
        """The log odds from so many traces of one scalar, whose own add up to `total`."""
        return total / (1 + (traces - 1) * self.persistence)

    def _raw(self, values: Samples) -> list[Doubles]:
        """The log odds of the bit and of each share. What the model lacks has none."""
        raw, start = [], 0
        for part in (self.plain, *(self.shares or (None, None))):
            stop = start + (len(part.columns) if part else 0)
            raw.append(part.log_odds(values[:, :, start:stop]) if part else np.zeros(values.shape[:2]))
            start = stop
        return raw

    @staticmethod
    def _joined(raw: Sequence[Doubles], gains: Sequence[float]) -> Doubles:
        total = gains[0] * raw[0] + _xor(gains[1] * raw[1], gains[2] * raw[2])
        return np.asarray(total / np.sqrt(1 + (total / _SUREST) ** 2))


def _in_turns(
    survey: Survey, bits: Mask, guess: Mask, samples_per_cycle: int
) -> tuple[Discriminant, Discriminant] | None:
    """Both shares, from a rough `guess` at one. A guess at either, xor the bit, is a guess at the other."""
    found: list[Discriminant] = []
    for _ in range(_TURNS):
        if (other := Discriminant.fit(survey, guess ^ bits, samples_per_cycle)) is None:
            return None
        found.append(other)
        guess = other.log_odds(survey.grid.at(survey.traces, other.columns)) > 0
    return found[-2], found[-1]
