"""Turns fitted numbers into a model for the simulator, whose samples are 16-bit whole numbers."""

from typing import Any, NamedTuple

from ladderlab.firmware.leakage import MAX_SAMPLE, Leakage, Term, largest_sample

_NOISE_PEAK = 6
"""The samples leave room for noise of this many standard deviations."""
_RANGE_USED = 0.9
"""The rest of the range allows for rounding the numbers, and for a user's small changes to them."""
_STRONGEST_WEIGHT = 10.0
_DIGITS = 4


class Measured(NamedTuple):
    """The fitted numbers, as `LeakageFit` describes them."""

    terms: list[Term]
    response: list[float]
    pulse_decay: float | None
    noise: float
    noise_correlation: float


def scaled_leakage(
    measured: Measured,
    levels_like: Leakage,
    level_ratio: float,
    weights_source: str,
    analogue_source: str,
    levels_source: str,
) -> Leakage:
    """The model with the largest gain that cannot overflow, so that rounding its samples loses least.

    Its levels are those of `levels_like` times `level_ratio`, in the unit of the measured weights.
    """
    unit = max(abs(term.weight) for term in measured.terms) / _STRONGEST_WEIGHT
    terms = [term._replace(weight=term.weight / unit) for term in measured.terms]
    levels = {name: level.value * level_ratio / unit for name, level in levels_like.levels}
    noise = measured.noise / unit
    largest = largest_sample(list(levels.values()), terms, measured.response) + _NOISE_PEAK * noise
    gain = _RANGE_USED * MAX_SAMPLE / largest

    def number(value: float, origin: str = analogue_source) -> dict[str, Any]:
        return {"value": float(f"{value:.{_DIGITS}g}"), "source": origin}

    weights: dict[str, list[dict[str, Any]]] = {}
    for name, offset, weight in sorted(terms):
        weights.setdefault(name, []).append({**number(weight, weights_source), "offset": offset})
    decay = measured.pulse_decay
    content = {
        "levels": {name: number(level, levels_source) for name, level in levels.items()},
        "weights": weights,
        "analogue": {
            "gain": number(gain, "chosen to fill the range of a 16-bit sample"),
            "response": {
                "value": [round(part, _DIGITS) for part in measured.response],
                "source": analogue_source,
            },
            "pulse_decay": number(levels_like.analogue.pulse_decay.value, "assumed")
            if decay is None
            else number(decay),
            "noise": number(gain * noise),
            "noise_correlation": number(measured.noise_correlation),
        },
    }
    return Leakage.parse(content, "the fitted model")
