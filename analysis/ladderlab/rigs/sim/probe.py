"""A power model, as the engine takes it. docs/power-models.md explains the model."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ladderlab.firmware.leakage import CLASSES, Leakage, Term

FULL_PULSE = 256


class Probe(NamedTuple):
    """Everything between the chip's state and a sample. The defaults give each cycle's bare level."""

    terms: Sequence[Term]
    levels: Sequence[float] = (0.0,) * 6
    taps: Sequence[float] = (1.0,)
    pulse: Sequence[int] = ()
    """The height of each sample within a cycle, in 256ths. It is empty for one sample a cycle."""
    sigma: float = 0.0
    correlation: float = 0.0
    """The correlation of the noise from one sample to the next."""
    jitter: float = 0.0
    jitter_period: int = 1


CLASS_PROBE = Probe([], levels=range(len(CLASSES)))
"""It records each cycle's class, as an index into `CLASSES`."""


def probe_for(leakage: Leakage, noise: float = 1.0, samples_per_cycle: int = 1) -> Probe:
    """The model as a scope sees it, with `noise` times its own noise."""
    analogue, phases = leakage.analogue, range(samples_per_cycle)
    pulse = [round(FULL_PULSE * math.exp(-analogue.pulse_decay.value * i / len(phases))) for i in phases]
    return Probe(
        terms=leakage.terms,
        levels=[level.value for _, level in leakage.levels],
        taps=analogue.taps,
        pulse=pulse if samples_per_cycle > 1 else [],
        sigma=analogue.noise.value * noise,
        correlation=analogue.noise_correlation.value ** (1 / samples_per_cycle),
    )
