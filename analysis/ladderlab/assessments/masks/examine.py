"""Runs all tests of the masks, and keeps the flaws that do not merely follow from another."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

from ladderlab.assessments.masks import blame, draws, parts
from ladderlab.assessments.masks.batch import Batch
from ladderlab.assessments.masks.bench import Calls
from ladderlab.assessments.masks.bits import Bits
from ladderlab.assessments.masks.blame import Flaw
from ladderlab.assessments.masks.survey import DEVICES, Survey
from ladderlab.assessments.masks.values import Values, repeats_at


@dataclass(frozen=True)
class Findings:
    flaws: list[Flaw]
    """One for each file, since the values that are made from a flawed mask share its flaw."""
    is_complete: bool
    """False if other flaws were seen, which may follow from these or not."""


class Examination:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._values = survey, Values(survey)

    @cached_property
    def _bits(self) -> Bits:
        return Bits(self._survey, masks_coordinates=self._values.masks_coordinates)

    def findings(self) -> Findings:
        """Masks are judged where they are made. What shows in the steps is blamed if none is at fault."""
        made, spread = self._as_made(), self._in_the_steps()
        flaws = _one_for_each_file(made or spread)
        if self._survey.bench.firmware.own:
            # Outside code is not split into parts, so other files may only have computed with the mask.
            flaws, spread = flaws[:1], [*spread, *(flaw for flaw in made if flaw.kind != flaws[0].kind)]
        if not (flaws or self._values.masks_key or self._bits.is_masked):
            text = "the firmware is said to be randomized, but no secret value depends on the seed"
            flaws = [Flaw("unseeded", text, blame.first_draw(self._survey))]
        files = {flaw.place.file for flaw in flaws}
        return Findings(flaws, all(flaw.place.file in files for flaw in spread if flaw.is_placed))

    @cached_property
    def _second_calls(self) -> Batch:
        return self._survey.crowd(2, self._values.later[1])

    def _as_made(self) -> list[Flaw]:
        survey, values, flaws = self._survey, self._values, list[Flaw]()
        first_step, factors = values.start[-1], parts.factors(values)
        for crowd in (survey.crowd(1, first_step), self._second_calls):
            for stage in values.start:
                flaws += values.weak(crowd, stage)
            flaws += parts.weak_factors(values, factors, crowd)
        for stage in values.start:
            flaws += values.reused(stage)
        flaws += parts.unseeded_factors(values, factors)
        flaws += values.unseeded(first_step)
        flaws += draws.unused(values, min((int(each[0]) for each in factors.values()), default=None))
        # What the ladder itself computes from a part's flawed mask has no flaw of its own.
        placed = {flaw.kind for flaw in flaws if flaw.is_placed}
        flaws = [flaw for flaw in flaws if flaw.is_placed or flaw.kind not in placed]
        return flaws + list(parts.unblinded_scalar(survey))

    def _in_the_steps(self) -> list[Flaw]:
        survey, values, bits = self._survey, self._values, self._bits
        _, middle, _ = values.later
        of_values = (
            values.unmasked(),
            (flaw for stage in values.later for flaw in values.weak(survey.crowd(1, stage), stage)),
            values.weak(self._second_calls, middle),
            values.reused(middle),
            values.unseeded(middle),
        )
        of_bits = (
            bits.weak(survey.crowd(1, middle)),
            bits.weak(self._second_calls),
            bits.reused(),
            bits.unseeded(),
            bits.unmasked(),
        )
        return [flaw for tests in (of_values, of_bits) for flaw in islice(chain(*tests), 1)]

    def frozen_repeats(self) -> int:
        """The control: how many of the tested masks the same birthday test finds repeated under one seed."""
        survey = self._survey
        seeds = survey.plan.frozen().inputs(0, DEVICES)[0].seeds
        frozen = Batch(
            survey.bench, Calls(replace(survey.seeds.calls.inputs, seeds=seeds)), survey.seeds.landmarks
        )
        frozen = frozen.timed()
        in_ram = sum(len(repeats_at(frozen, stage, values)) for stage, values in self._values.tested)
        return in_ram + len(self._bits.repeats_in(frozen))

    @property
    def tested(self) -> int:
        """How many wide values and masked bits the birthday test covered in the first call."""
        return sum(len(values) for _, values in self._values.tested) + len(self._bits.seeded(1))


def _one_for_each_file(flaws: list[Flaw]) -> list[Flaw]:
    """The kinds stay in their order. Of one kind, the value that was made first comes first."""
    first: dict[str | None, Flaw] = {}
    kinds = [flaw.kind for flaw in flaws]
    for flaw in sorted(flaws, key=lambda flaw: (kinds.index(flaw.kind), flaw.made_at)):
        first.setdefault(flaw.place.file or flaw.place.function, flaw)
    return list(first.values())
