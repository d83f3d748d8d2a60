"""Tests the wide values in RAM: how often they repeat, and whether the seed decides them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from ladderlab.assessments.masks import blame
from ladderlab.assessments.masks.batch import Batch
from ladderlab.assessments.masks.birthday import Repeats, digests, repeats
from ladderlab.assessments.masks.blame import Flaw, Kind
from ladderlab.assessments.masks.stages import Stage
from ladderlab.assessments.masks.survey import EARLY_STEPS, Survey
from ladderlab.assessments.masks.wide import WIDTH, is_mixed, overlapping, varies, wide_values
from ladderlab.assessments.place import Cause
from ladderlab.core.arrays import Indices, Mask, Rows

_FIRST_SECRET_STEP = 4
"""By this step the coordinates depend on the key: 8 courses are possible."""
_STEPS_APART = 16
"""The coordinates are looked at every so many steps."""
_SHARP_PAIRS, _MORE_DEVICES = 100, 4
"""A hundred pairs give the entropy to within 0.15 bits. Four times the devices give 16 times the pairs."""
_ONE_CHOICE = 2.5
"""After one step, a blinded scalar or a masked swap has left a bit or two of entropy in plain coordinates."""


def repeats_at(crowd: Batch, stage: Stage, values: Indices) -> dict[int, Repeats]:
    """The birthday test of these values, by their numbers."""
    columns, numbers = np.unique(values, return_inverse=True)
    if not len(values) or (ram := crowd.ram(stage, columns)) is None:
        return {}
    found = repeats(digests(ram, numbers.reshape(values.shape)))
    for number, each in list(found.items())[: 1 if crowd.shared else 0]:
        # A rare delay leaves some devices behind, and what they have not yet overwritten is equal.
        exact = replace(crowd, shared=None)
        pair = exact[each.witnesses].ram(stage, values[number])
        if pair is None or varies(pair).any():
            return repeats_at(exact, stage, values)
    return found


def weak_text(found: Repeats, what: str) -> str:
    return (
        f"{what} has about {found.bits:.0f} {'bit' if round(found.bits) == 1 else 'bits'} of entropy: "
        f"{found.pairs:,} pairs among {found.runs:,} runs have the same"
    )


class Values:
    """Each test gives the flaws that it finds. A value counts only if it flows into the result."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self._step = survey, survey.seeds.step
        self.start = [*filter(survey.reaches, survey.set_up), self._step(0)]
        """The stages at which masks have been made, and have not yet spread."""
        self.later = [self._step(step) for step in (1, EARLY_STEPS, survey.steps - 1)]
        self.tested: list[tuple[Stage, Indices]] = []
        """The values that the birthday test has covered in the first call."""
        self._shared = blame.arithmetic(survey)
        self._flows: dict[tuple[int, int, bytes], bool] = {}
        self.ram_by_call = cache(self._ram_by_call)

    def flows(self, device: Batch, stage: Stage, columns: Indices) -> bool:
        """Whether the result is computed from these bytes, unlike from what a returned function left.

        The simulator marks bytes at an instruction's first execution, so a later step is judged by step 0.
        """
        columns = np.unique(columns)
        if (key := (min(device.number, 2), stage.address, columns.tobytes())) not in self._flows:
            reaches, kinds = device.bench.follow(device.calls, stage.address, columns)
            self._flows[key] = reaches or "address" in kinds
        return self._flows[key]

    def _ram_by_call(self, stage: Stage) -> list[tuple[Batch, Rows]]:
        return [(batch, ram) for batch in self.survey.chain if (ram := batch.ram(stage)) is not None]

    def flaws(
        self, kind: Kind, text: str, devices: Batch, stage: Stage, values: Indices, bits: float | None = None
    ) -> Iterator[Flaw]:
        """The flaw of overlapping values. The first two devices agree on them, if there are two."""
        effects = self.survey.effects(stage)
        if stage.nth == 0 or not (effects.key & effects.point)[values].any():
            # Two masks may lie side by side.
            made = [blame.making_of(devices, stage, columns) for columns in (values[0], values[-1])]
        else:
            onset = blame.onset_of(devices[:2], stage, np.unique(values)) if len(devices) > 1 else None
            made = [((0, 0), onset or self._start_of_ladder())]
        return (Flaw(kind, text, cause, bits, self._shared, when) for when, cause in made)

    def _start_of_ladder(self) -> Cause:
        """The code that sets the starting coordinates, or else the first draw."""
        survey, stage = self.survey, self._step(0)
        first, last = survey.effects(stage), survey.effects(self.later[-1])
        if not survey.bench.firmware.own:
            is_masked_there = self._is_seeded(stage, last.key & last.point)
            return blame.entry_of(survey, "ladder_start") if is_masked_there else blame.first_draw(survey)
        point = survey.seeds.calls.inputs.points[0].tobytes()
        for columns in wide_values(first.ram, last.key & last.point & ~first.seed):
            value = first.ram[0, columns].tobytes()
            is_point = value[: WIDTH // 2] in point or value[WIDTH // 2 :] in point
            if not is_point and self.flows(survey.seeds, stage, columns):
                return blame.making_of(survey.seeds, stage, columns)[1]
        return blame.first_draw(survey)

    def _is_seeded(self, stage: Stage, among: Mask) -> bool:
        effects = self.survey.effects(stage)
        values = wide_values(effects.ram, among & effects.seed)
        return any(self.flows(self.survey.seeds, stage, values[group]) for group in overlapping(values))

    @property
    def masks_coordinates(self) -> bool:
        """Whether the seed changes a value that depends on both the key and the point, at some step."""
        effects = (self.survey.effects(stage) for stage in (self._step(_FIRST_SECRET_STEP), *self.later))
        return any(len(wide_values(each.ram, each.key & each.point & each.seed)) for each in effects)

    @property
    def masks_key(self) -> bool:
        """Whether the seed changes a wide value that depends on the key."""
        effects = map(self.survey.effects, (*self.start, *self.later))
        return any(len(wide_values(each.ram, each.key & each.seed)) for each in effects)

    def sharpened(self, found: Repeats, crowd: Batch, stage: Stage, columns: Indices) -> Repeats:
        """A value's repeats among more devices, where they are few and more devices cost little."""
        if found.pairs >= _SHARP_PAIRS or not crowd.shared or crowd.number > 1 or stage.nth:
            return found
        larger = self.survey.devices(1, _MORE_DEVICES * len(crowd))
        return repeats_at(larger, stage, columns[np.newaxis]).get(0, found)

    def weak(self, crowd: Batch, stage: Stage) -> Iterator[Flaw]:
        """Values that depend on the seed, and still repeat among many devices."""
        if (ram := self.survey.chain[crowd.number - 1].ram(stage)) is None:
            return
        values = wide_values(ram, varies(ram))
        if crowd.number == 1:
            self.tested.append((stage, values))
        found = repeats_at(crowd, stage, values)
        numbers = [number for number, each in found.items() if stage.nth != 1 or each.bits > _ONE_CHOICE]
        for group in overlapping(values[numbers]):
            # A value at the edge of a stretch may have only a part of its entropy.
            middle = sorted((numbers[index] for index in group), key=lambda it: found[it].pairs)[
                len(group) // 2
            ]
            if self.flows(pair := crowd[found[middle].witnesses], stage, flawed := values[numbers][group]):
                typical = self.sharpened(found[middle], crowd, stage, values[middle])
                text = weak_text(typical, f"a mask {stage} of call {crowd.number}")
                yield from self.flaws("weak", text, pair, stage, flawed, typical.bits)

    def reused(self, stage: Stage) -> Iterator[Flaw]:
        """Values that differ from device to device, and that one device has in two of its calls."""
        if len(calls := self.ram_by_call(stage)) < 2:
            return
        seeded = [varies(ram) for _, ram in calls]
        among = np.logical_or.reduce(seeded)
        if not stage.is_step:
            # A generator of the firmware's own may keep its key, and make fresh masks from it.
            effects = self.survey.effects(stage)
            among &= effects.key | effects.point
        values = wide_values(calls[int(np.argmax([each.sum() for each in seeded]))][1], among)
        hashes = [digests(ram, values) for _, ram in calls]
        is_random = [
            is_mixed(ram, values) & each[values].all(axis=1)
            for (_, ram), each in zip(calls, seeded, strict=True)
        ]
        left = np.ones(len(values), np.bool_)
        for first, second in sorted(combinations(range(len(calls)), 2), key=lambda pair: pair[::-1]):
            equal = (hashes[first] == hashes[second]) & is_random[first] & left
            device = int(equal.sum(axis=1).argmax())
            numbers, (earlier, later) = np.flatnonzero(equal[device]), (calls[first][0], calls[second][0])
            left[numbers] = False
            for group in overlapping(values[numbers]):
                if self.flows(later[device : device + 1], stage, flawed := values[numbers[group]]):
                    text = f"a mask {stage} of call {earlier.number} is used again in call {later.number}"
                    yield from self.flaws("reused", text, earlier[device : device + 1], stage, flawed)

    def unseeded(self, stage: Stage) -> Iterator[Flaw]:
        """Values that change from call to call, and that no seed so far has changed in one of the calls."""
        calls = self.ram_by_call(stage)
        left = varies(np.stack([ram[0] for _, ram in calls]))
        for batch, ram in calls:
            values = wide_values(ram, left & ~varies(ram))
            for group in overlapping(values):
                flawed = values[group]
                if self.flows(batch, stage, flawed):
                    left[flawed] = False
                    # Where the mask is missing, the value was made by innocent code.
                    masked = [each for each, its in calls if varies(its)[flawed].all()]
                    text = f"a mask {stage} does not depend on the seed in call {batch.number}"
                    yield from self.flaws("unseeded", text, (masked or [calls[-1][0]])[0][:1], stage, flawed)

    def unmasked(self) -> Iterator[Flaw]:
        """The first step at which coordinates that are masked elsewhere are not."""
        survey, last = self.survey, self.survey.effects(self.later[-1])
        if not self.masks_coordinates and not self._is_seeded(self._step(0), last.key & last.point):
            return
        for stage in (
            *map(self._step, range(_FIRST_SECRET_STEP, survey.steps, _STEPS_APART)),
            self.later[-1],
        ):
            ram = survey.seeds.ram(stage)
            if ram is None or not len(wide_values(ram, last.key & last.point & ~varies(ram))):
                continue
            effects = survey.effects(stage)
            values = wide_values(ram, effects.key & effects.point & ~effects.seed)
            for group in overlapping(values):
                if self.flows(survey.seeds, stage, values[group]):
                    text = f"a coordinate {stage} depends on the key and the point, and not on the seed"
                    yield from self.flaws("unmasked", text, survey.seeds, stage, values[group])
                    return
