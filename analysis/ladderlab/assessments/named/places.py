"""From the columns of a row to places in the source, each with its cause."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ladderlab.assessments.cause import Listing, place_of
from ladderlab.assessments.cause.aligned import AlignedListing
from ladderlab.assessments.named.cutting import ByCounter
from ladderlab.assessments.named.labels import RandomKeys
from ladderlab.assessments.named.pairs import PairTest
from ladderlab.assessments.named.rows import RowSource
from ladderlab.assessments.named.stepwise import StepTest
from ladderlab.assessments.place import Place
from ladderlab.assessments.tvla.explaining import Explainer
from ladderlab.assessments.tvla.peaks import FindListing, Peak, find_peaks, listing_or_warning
from ladderlab.assessments.tvla.sums import TTest
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Rows
from ladderlab.core.progress import Progress
from ladderlab.core.schema import Document
from ladderlab.core.window import Window
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.settings import RigSettings
from ladderlab.rigs.sim.aligned import Lineup
from ladderlab.store.alignment import Alignment

_SMALL_STEPS = 4
"""The first so many steps of a plain ladder work on zeros and small numbers."""
_EXPLAINED_STEPS = 2
"""Terms are sought in this many steps, since each takes a simulation of its own."""


@dataclass(frozen=True)
class Partner(Document):
    """The other sample of a pair, and its place."""

    sample: int
    function: str | None = None
    file: str | None = None
    line: int | None = None
    caller: str | None = None

    def __str__(self) -> str:
        place = Place(self.function, self.file, self.line, caller=self.caller)
        return f"sample {self.sample:,} ({place})" if self.function else f"sample {self.sample:,}"


@dataclass(frozen=True)
class PairPeak(Peak):
    """One end of a pair of samples that leaks."""

    partner: Partner | None = None


def _aligned_listing(rig: RigSettings, firmware: Firmware, lineup: Lineup) -> AlignedListing:
    return AlignedListing(rig.simulator(firmware), lineup)


class Placer:
    """Places the columns of one source. Where rows are steps, a peak's `sample` counts within its step."""

    def __init__(
        self, setup: Setup, source: RowSource, alignment: Alignment | None, progress: Progress
    ) -> None:
        self._setup, self._source, self._progress = setup, source, progress
        # What a capture's own alignment knows of single cycles holds for its whole window only.
        self._alignment = alignment and (
            Alignment(cycles=alignment.cycles) if source.value.by_step else alignment
        )
        self._step = None
        if source.value.by_step:
            steps = source.window.start + np.flatnonzero(source.labels.varying())
            # Each run must be simulated up to this step, so it is the first that handles the key in full.
            typical = setup.image.variant.extra_steps + _SMALL_STEPS
            self._step = int(steps[np.abs(steps - typical).argmin()]) if len(steps) else source.window.start

    @cached_property
    def listing(self) -> Listing | AlignedListing | None:
        """What ran at each column."""
        return listing_or_warning(self.find_listing)

    @cached_property
    def find_listing(self) -> FindListing:
        setup, lineup = self._setup, self._source.cutter.lineup
        if lineup is not None and setup.rig is not None:
            return partial(_aligned_listing, setup.rig, setup.image, lineup)
        return partial(
            Listing.of, self._row(self._step), self._source.labels.of(0, 1).inputs, self._alignment
        )

    def peaks(self, test: TTest, *, with_terms: bool) -> list[Peak]:
        """Every place that leaks, strongest first."""
        if not test.fires:
            return []
        found = self.placed(test)
        if isinstance(test, PairTest):
            return self._paired(found, test)
        return self._explained(found, test) if with_terms else found

    def placed(self, test: TTest) -> list[Peak]:
        """The places of the samples that pass the test's threshold, without their terms."""
        window = self._source.window
        if isinstance(test, StepTest):
            over = replace(test, t=test.over, threshold=0, untrusted=None)
            found = [
                replace(it, step=int(test.over_in[it.sample])) for it in find_peaks(over, self.listing, None)
            ]
        elif self._source.value.by_step and window.stop - window.start > 1:
            found = find_peaks(test, self.listing, None)
        else:
            found = find_peaks(test, self.listing, window)
        return found

    def _row(self, step: int | None) -> Setup:
        """The setup whose trace is one row."""
        if step is None:
            return self._setup
        return replace(self._setup, window=Window(step, step + 1), samples=self._source.samples)

    def _paired(self, peaks: list[Peak], test: PairTest) -> list[Peak]:
        samples = test.partners[[peak.sample for peak in peaks]]
        partners = [Partner(sample) for sample in samples.tolist()]
        if self.listing:
            places = map(place_of, self.listing.causes(samples, len(test.t)))
            partners = [
                Partner(partner.sample, place.function, place.file, place.line, place.caller)
                for partner, place in zip(partners, places, strict=True)
            ]
        return [PairPeak(**vars(peak), partner=it) for peak, it in zip(peaks, partners, strict=True)]

    def _explained(self, peaks: list[Peak], test: TTest) -> list[Peak]:
        """The peaks, with the leaking term wherever the simulator can tell it."""
        if self.listing is None or not self._setup.sees_inside:
            return peaks
        if self._step is None:
            runs = partial(self._runs, None)
            return Explainer(self._setup, self.listing, self._progress, runs).with_terms(peaks, test)
        origins = {index: origin for index, peak in enumerate(peaks) if (origin := self._origin(peak))}
        for step in list(dict.fromkeys(step for step, _ in origins.values()))[:_EXPLAINED_STEPS]:
            its = {index: sample for index, (at, sample) in origins.items() if at == step}
            row, runs = self._row(step), partial(self._runs, step)
            listing = self.listing
            if step != self._step or isinstance(listing, AlignedListing):
                listing = Listing.of(row, runs(0, 1)[0])
            moved = [replace(peaks[index], sample=sample) for index, sample in its.items()]
            explained = Explainer(row, listing, self._progress, runs).with_terms(moved, test)
            for index, peak in zip(its, explained, strict=True):
                peaks[index] = replace(peak, sample=peaks[index].sample)
        return peaks

    def _runs(self, step: int | None, start: int, stop: int) -> tuple[Inputs, Rows]:
        """Runs like the test's, with their groups in this step."""
        labels, value = self._source.labels, self._source.value
        inputs, _ = RandomKeys(labels.draw.plan).inputs(start, stop)
        window = self._source.window if step is None else Window(step, step + 1)
        return inputs, value.groups(value.of(labels.firmware, inputs, window)[:, 0])

    def _origin(self, peak: Peak) -> tuple[int, int] | None:
        """A step, and its sample that is the peak's column in every run. Runs out of step have none."""
        cutter = self._source.cutter
        if cutter.lineup is None:
            assert self._step is not None
            return self._step if peak.step is None else peak.step, peak.sample
        if not (isinstance(cutter, ByCounter) and cutter.runs_agree):
            return None
        found, rate = cutter.lineup.columns, cutter.lineup.usual.shape[1]
        column, phase = divmod(peak.sample, rate)
        step = cutter.lineup.window_of(int(found.probes[column])).start
        return step, int(found.cycles[column]) * rate + phase
