"""The signal-to-noise ratio of a named value, from a rig or a capture."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import computed_field
from scipy import stats

from ladderlab._engine import CERTAIN_T, Moments
from ladderlab.assessments.calibration.placing import alignment_for
from ladderlab.assessments.dirt import doubt_of
from ladderlab.assessments.named.opening import chosen_setup, on_rig, value_in
from ladderlab.assessments.named.places import Placer
from ladderlab.assessments.named.result import subject_of
from ladderlab.assessments.named.rows import CaptureRows, RowSource
from ladderlab.assessments.named.values import NamedValue
from ladderlab.assessments.result import Coverage, moving_call
from ladderlab.assessments.tvla.drawing import THRESHOLD_STYLE, label_peaks
from ladderlab.assessments.tvla.peaks import Peak
from ladderlab.assessments.tvla.run import refuse_recording
from ladderlab.assessments.tvla.sums import TTest
from ladderlab.assessments.tvla.threshold import level
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arrays import Doubles
from ladderlab.core.errors import InputError, warn
from ladderlab.core.plotting import BLUE, Drawable, new_figure, plot_trace
from ladderlab.core.schema import Hidden
from ladderlab.core.wording import counted, option
from ladderlab.firmware.documents import AboutFirmware
from ladderlab.firmware.image import Firmware
from ladderlab.signal.ratio import snr_of_sums
from ladderlab.store import Capture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SUMS = 1 << 25
"""Each class has sums of 16 bytes for each sample, and this many of them take 512 MB."""
_JSON_PEAKS = 200


@dataclass(frozen=True)
class SnrPeak(Peak):
    """A source line at which the ratio is above chance."""

    @property
    def snr(self) -> float:
        return self.t

    def to_json(self) -> dict[str, Any]:
        of_tests = ("t", "confirmed", "waived", "term", "explanation")
        return {"snr": self.snr} | {key: it for key, it in super().to_json().items() if key not in of_tests}


@dataclass(frozen=True, repr=False, eq=False)
class SnrResult(AboutFirmware, Drawable):
    """What `ladderlab.snr` measured. It draws itself in Jupyter, and is no verdict."""

    traces: int
    steps: int | None
    """How many steps were sorted, if the value is one that each step has."""
    classes: int
    """How many different values occurred."""
    chance: float
    """The ratio that noise alone passes anywhere in about one of 100,000 measurements."""
    snr: Hidden[Doubles] = field(repr=False)
    """The ratio of each sample. For the swap, those are the samples of one step."""
    peaks: Hidden[tuple[SnrPeak, ...]]
    """Every place that is above `chance`, strongest first."""
    _setup: Hidden[Setup]
    _value: Hidden[NamedValue]

    @property
    def _firmware(self) -> Firmware | None:
        return self._setup.firmware

    @computed_field
    @property
    def partition(self) -> str:
        return self._value.name

    @computed_field
    @property
    def origin(self) -> str:
        """Simulated or measured."""
        return self._setup.origin

    @computed_field
    @property
    def samples(self) -> int:
        return len(self.snr)

    @computed_field
    @property
    def max_snr(self) -> float:
        """The largest ratio. Where a sample has no noise at all, 1e15 stands for infinity."""
        return float(min(self.snr.max(), CERTAIN_T))

    @computed_field
    @property
    def covered(self) -> Coverage:
        return Coverage.of_traces(self._setup, self.chance, "in the ratio")

    @property
    def subject(self) -> str:
        return subject_of(self._setup, self._value)

    @computed_field
    @property
    def summary(self) -> str:
        """The measurement in a sentence."""
        rows = counted(self.traces, f"{self.origin} trace")
        if self.steps is not None:
            rows = f"{counted(self.steps, 'step')} of {rows}"
        size = "infinite" if self.max_snr >= CERTAIN_T else f"{self.max_snr:.3g}"
        found = f"The largest ratio of {self._value.words} is {size}, at sample {self.snr.argmax():,}"
        return f"{found}{'' if self.peaks else ', which chance can give'}, in {rows} {self.covered.phrase}."

    def to_json(self) -> dict[str, Any]:
        """What `cw snr --json` prints."""
        return super().to_json() | {"peaks": [peak.to_json() for peak in self.peaks[:_JSON_PEAKS]]}

    def figure(self) -> Figure:
        """The ratio of each sample, with the level of chance."""
        figure, (axes,) = new_figure(f"SNR: {self.subject}", self.origin, models=self._setup.models)
        top = max(float(self.snr.max(where=self.snr < CERTAIN_T, initial=0)), self.chance)
        plot_trace(axes, self.snr.clip(0, top), color=BLUE)
        axes.axhline(self.chance, label="the most that chance gives", **THRESHOLD_STYLE)
        label_peaks(axes, self.peaks, self.samples, top)
        label = "sample of the step" if self._value.by_step else "sample"
        axes.set(ylim=(-0.03 * top, 1.3 * top), xlabel=label, ylabel="signal-to-noise ratio")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.legend(frameon=False, fontsize=8, loc="lower right", bbox_to_anchor=(1, 1))
        return figure

    def __repr__(self) -> str:
        return f"<SNR of {self.subject}. {self.summary}>"


def measure_snr(
    value: NamedValue | None, capture: Capture | None, options: Mapping[str, Any], workers: Workers
) -> SnrResult:
    """The ratio in a capture, or else in the traces that the keywords of `ladderlab.snr` ask for."""
    if capture is None:
        with on_rig(*chosen_setup(value, options), workers.threads) as (setup, source):
            return _measure(setup, source, None, workers)
    refuse_recording(options)
    setup = Setup.of(capture)
    return _measure(
        setup, CaptureRows.of(capture, value_in(setup, value), workers.progress), capture, workers
    )


def _measure(setup: Setup, source: RowSource, capture: Capture | None, workers: Workers) -> SnrResult:
    value = source.value
    if source.samples * value.classes > _MOST_SUMS:
        raise InputError(
            f"the ratio of {value.words} takes at most {_MOST_SUMS // value.classes:,} samples, and "
            f"{source.window} has {source.samples:,}: choose fewer {option(source.window.keyword)}"
        )
    moments = Moments(source.samples, value.classes)
    for start, stop in source.batches(source.runs):
        source.add_by_value(moments, start, stop)
        workers.progress(source.activity, stop, source.runs)
    sizes = np.array([size for size in moments.counts if size])
    if len(sizes) < 2:
        raise InputError(
            f"{value.words} has only one value in these traces of {source.window}, so it has no ratio: "
            f"take other {option(source.window.keyword)} or more {option('traces')}"
        )
    if sizes.max() < 2:
        raise InputError(f"no value occurs twice, so nothing shows the noise: take more {option('traces')}")
    if source.labels.are_fixed:
        warn("every run has the same swaps, so whatever else tells the steps apart counts as signal too")
    if doubt := source.doubt or moving_call(setup) or doubt_of(source.flaws()):
        warn(f"the ratio may be too low: {doubt}")
    ratio, chance = snr_of_sums(moments), _chance(sizes, source.samples)
    source.set_ours_aside(setup, alignment := alignment_for(setup, None, capture))
    if source.ours is not None:
        ratio[source.ours] = 0
    above = TTest(1, ratio.clip(0, CERTAIN_T), chance, (0, 0), True, None, ())
    placer = Placer(setup, source, alignment, workers.progress)
    peaks = tuple(SnrPeak(**vars(peak)) for peak in placer.placed(above)) if above.fires else ()
    steps = int(sizes.sum()) if value.by_step else None
    traces = source.runs if value.by_step else int(sizes.sum())
    return SnrResult(traces, steps, len(sizes), chance, ratio, peaks, setup, value)


def _chance(sizes: Doubles, samples: int) -> float:
    """The quantile of the ratio under Gaussian noise, by Satterthwaite's degrees of freedom."""
    errors, shares = 1 / sizes, 1 - 1 / sizes
    spare = 1 - 1 / len(sizes)
    between = max(spare * errors.sum() ** 2 / (errors**2).sum(), 1)
    within = shares.sum() ** 2 / (shares * errors).sum()
    return float(spare * errors.mean() / shares.mean() * stats.f.isf(level(samples), between, within))
