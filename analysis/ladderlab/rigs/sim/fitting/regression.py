"""Least squares for a model's weights and response. The runs are read once, into covariances."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ladderlab.core.arrays import Doubles, Floats
from ladderlab.firmware.leakage import Term

RESPONSE_CYCLES = 24
OFFSETS = np.arange(-2, 3)
"""The offsets at which a term may get a weight. A table of weights is these offsets x terms."""

_RIDGE = 1e-5
"""Keeps the equations solvable where terms are copies of each other. It is well above float32's rounding."""
_LEAST_GAIN = 3e-4
"""A weight must add this share to what the model explains, since each weight slows the simulator."""
_SIGNIFICANT = 25.0
"""A weight must also explain this many times what a useless one does by chance: five standard deviations."""
_SILENT = 0.1
"""A response has not begun while it is below this share of its peak."""
_ROUNDS = 3
"""After each change to the chosen weights, they and the response are fitted in turn this often."""


class Covariances:
    """The mean products of the terms with each other and with the samples, at each lag.

    Both count as zero outside their cycles, so that a product depends on the lag alone.
    """

    def __init__(
        self, counts: Floats, samples: Doubles, taps: int = RESPONSE_CYCLES, noise: float = 0
    ) -> None:
        """`counts` is cycles x runs x terms, and `samples` is cycles x runs.

        Shares are of the variance above that of `noise`, which is a standard deviation.
        """
        self.taps, self.size, self.terms = taps, samples.size, counts.shape[2]
        total = float(np.mean(samples**2))
        self.variance = total - noise**2
        runs, unit = samples.shape[1], np.sqrt(total) or 1.0
        x, y = counts.reshape(-1, self.terms), (samples / unit).astype(np.float32).reshape(-1, 1)

        def product(early: Floats, late: Floats, lag: int) -> Doubles:
            if lag < 0:
                return product(late, early, -lag).T
            skipped = min(lag * runs, self.size)
            return (early[: self.size - skipped].T @ late[skipped:]).astype(np.float64) / self.size

        ahead = [product(x, x, lag) for lag in range(taps + len(OFFSETS) - 1)]
        # A negative lag indexes this from its end.
        self._among = np.stack(ahead + [each.T for each in ahead[:0:-1]])
        lags = range(OFFSETS[0], OFFSETS[-1] + taps)
        with_samples = np.stack([product(x, y, lag)[:, 0] * unit for lag in lags])
        self._with_samples = with_samples[np.add.outer(np.arange(taps), np.arange(len(OFFSETS)))]

    def weight_equations(self, response: Doubles) -> tuple[Doubles, Doubles]:
        """The normal equations of the flattened table of weights, under this response."""
        overlap, lags = np.correlate(response, response, "full"), np.arange(1 - self.taps, self.taps)
        apart = range(1 - len(OFFSETS), len(OFFSETS))
        blocks = {gap: np.tensordot(overlap, self._among[lags + gap], 1) for gap in apart}
        matrix = np.block([[blocks[row - column] for column in OFFSETS] for row in OFFSETS])
        return matrix, np.tensordot(response, self._with_samples, 1).ravel()

    def best_response(self, weights: Doubles) -> tuple[Doubles, float]:
        """The response that fits best under these weights, and the variance that it explains."""
        products, taps = weights @ self._among @ weights.T, np.arange(self.taps)
        rows, columns = np.indices(products.shape[1:])
        level = products[taps[:, None, None] + rows - columns, rows, columns].sum(axis=(1, 2))
        right = np.tensordot(self._with_samples, weights, 2)
        response = solved(level[np.abs(np.subtract.outer(taps, taps))], right)
        return response, float(response @ right)


def solved(matrix: Doubles, right: Doubles) -> Doubles:
    """The solution of normal equations. An unknown that nothing depends on is zero."""
    diagonal = np.diag(matrix)
    return np.linalg.solve(matrix + np.diag(np.where(diagonal > 0, _RIDGE * diagonal, 1)), right)


def terms_of(weights: Doubles, names: Sequence[str]) -> list[Term]:
    """The entries of a table of weights that are not zero."""
    places = np.argwhere(weights.T)
    return [Term(names[column], int(OFFSETS[row]), float(weights[row, column])) for column, row in places]


class Solution(NamedTuple):
    weights: Doubles
    responses: list[Doubles]
    """A response for each recording, which includes its gain."""
    explained: float
    """The mean of the shares of each recording's variance that the model explains, on the fitted runs."""


def refined(
    recordings: Sequence[Covariances], chosen: Sequence[int], responses: list[Doubles], rounds: int
) -> Solution:
    """Fits the `chosen` entries of one shared table of weights, and each recording's response, in turn."""
    weights = np.zeros((len(OFFSETS), recordings[0].terms))
    for _ in range(rounds):
        matrix, right = _shared_equations(recordings, responses)
        weights.flat[chosen] = solved(matrix[np.ix_(chosen, chosen)], right[chosen])
        fits = [each.best_response(weights) for each in recordings]
        responses = [response for response, _ in fits]
    shares = [explained / each.variance for (_, explained), each in zip(fits, recordings, strict=True)]
    return Solution(weights, responses, float(np.mean(shares)))


def _shared_equations(recordings: Sequence[Covariances], responses: list[Doubles]) -> tuple[Doubles, Doubles]:
    """Each recording counts by the share of its variance, so that neither its unit nor its length matters."""
    parts = [each.weight_equations(response) for each, response in zip(recordings, responses, strict=True)]
    scales = [1 / (each.variance * len(recordings)) for each in recordings]
    matrices, rights = zip(*parts, strict=True)
    return np.tensordot(scales, matrices, 1), np.tensordot(scales, rights, 1)


def sparse_fit(recording: Covariances) -> Solution:
    """The model with only the weights that matter. Its response's largest value is 1."""
    starts = np.eye(2, recording.taps)
    nothing = Solution(np.zeros((len(OFFSETS), recording.terms)), [starts[0]], 0.0)
    if not recording.variance:
        return nothing
    # A response may peak in its first cycle or in its second, and neither start leads to the other.
    first, second = (_stepwise(recording, start) for start in starts)
    if abs(second.responses[0][0]) < _SILENT * np.abs(second.responses[0]).max():
        # A response that opens with a silent cycle would only put every offset a cycle early.
        second = _stepwise(recording, np.append(second.responses[0][1:], 0))
    best = max(
        first, second, key=lambda each: each.explained * (1 - _LEAST_GAIN * np.count_nonzero(each.weights))
    )
    if not best.weights.any():
        return nothing
    peak = max(best.responses[0], key=abs)
    return Solution(best.weights * peak, [best.responses[0] / peak], best.explained)


def _stepwise(recording: Covariances, response: Doubles) -> Solution:
    """Adds the most useful weight, or drops one that later ones have made useless, until neither is left."""
    chosen: list[int] = []
    fit = Solution(np.zeros((len(OFFSETS), recording.terms)), [response], 0.0)
    for _ in range(2 * fit.weights.size):
        matrix, right = _shared_equations([recording], fit.responses)
        diagonal = np.diag(matrix)
        inverse = solved(matrix[np.ix_(chosen, chosen)], np.eye(len(chosen)))
        weights = inverse @ right[chosen]
        losses = weights**2 / np.diag(inverse)
        unshared = diagonal - np.sum(matrix[chosen] * (inverse @ matrix[chosen]), axis=0)
        gains = (right - weights @ matrix[chosen]) ** 2 / np.where(
            unshared > 100 * _RIDGE * diagonal, unshared, np.inf
        )
        least = max(_LEAST_GAIN * fit.explained, _SIGNIFICANT * (1 - fit.explained) / recording.size)
        if len(chosen) > 1 and losses.min() < least / 2:
            del chosen[losses.argmin()]
        elif gains.max() > least:
            chosen.append(int(gains.argmax()))
        else:
            break
        fit = refined([recording], chosen, fit.responses, _ROUNDS)
    return fit
