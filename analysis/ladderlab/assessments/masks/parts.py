"""Tests the masks that a variant's parts leave in known places, however few of their bytes are random."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ladderlab.assessments.masks import blame
from ladderlab.assessments.masks.batch import Batch
from ladderlab.assessments.masks.bits import FEWEST_BARE_STEPS
from ladderlab.assessments.masks.blame import Flaw
from ladderlab.assessments.masks.stages import Stage
from ladderlab.assessments.masks.survey import Survey
from ladderlab.assessments.masks.values import Values, repeats_at, weak_text
from ladderlab.assessments.masks.wide import varies
from ladderlab.assessments.place import Cause
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError
from ladderlab.rigs.sim.swaps import executed_swaps

_SMALL_BYTES = 4
"""A constant factor of up to so many bytes, such as 1, is not meant as a mask."""


def factors(values: Values) -> dict[str, Indices]:
    """The columns of each projective factor as the parts leave it. Outside code has none that we know of."""
    survey, stage = values.survey, values.survey.started
    firmware = survey.bench.firmware
    if firmware.own or firmware.ladder is None:
        return {}
    point, last = survey.seeds.calls.inputs.points[0].tobytes(), survey.effects(values.later[-1])
    for starts in firmware.ladder.factors_in(survey.effects(stage).ram, point):
        found = {name: start + np.arange(firmware.ladder.value_bytes) for name, start in starts.items()}
        # The first is a coordinate. Beside a mere copy of the point, the key would not change it.
        if last.key[next(iter(found.values()))].all():
            return {name: at for name, at in found.items() if values.flows(survey.seeds, stage, at)}
    return {}


def weak_factors(values: Values, named: dict[str, Indices], crowd: Batch) -> Iterator[Flaw]:
    """The birthday test of each factor that the seed changes."""
    stage = values.survey.started
    ram = values.survey.chain[crowd.number - 1].ram(stage)
    for name, columns in named.items():
        if ram is not None and varies(ram)[columns].any():
            for found in repeats_at(crowd, stage, columns[np.newaxis]).values():
                estimate = values.sharpened(found, crowd, stage, columns)
                text = weak_text(estimate, f"the factor {name} of call {crowd.number}")
                yield Flaw("weak", text, _making_of(crowd[found.witnesses], stage, columns), estimate.bits)


def unseeded_factors(values: Values, named: dict[str, Indices]) -> Iterator[Flaw]:
    """Factors that the seed does not change in some call, unless they are always the same small number."""
    stage, ladder = values.survey.started, values.survey.bench.firmware.ladder
    calls = values.ram_by_call(stage)
    for name, columns in named.items():
        factor = np.stack([ram[:, columns] for _, ram in calls])
        assert ladder is not None
        stored = factor[0, 0].tobytes()
        is_small = min(int.from_bytes(stored, "little"), ladder.unscaled(stored)) < 256**_SMALL_BYTES
        if is_small and (factor == factor[0, 0]).all():
            continue
        for batch in [
            batch for (batch, _), each in zip(calls, factor, strict=True) if not varies(each).any()
        ][:1]:
            text = f"the factor {name} does not depend on the seed in call {batch.number}"
            yield Flaw("unseeded", text, _making_of(batch, stage, columns))


def _making_of(device: Batch, stage: Stage, columns: Indices) -> Cause:
    return blame.making_of(device, stage, columns, in_place=True)[1]


def unblinded_scalar(survey: Survey) -> Iterator[Flaw]:
    """Steps whose swap the key decides and the seed does not, in a variant that says it blinds its scalar."""
    firmware = survey.bench.firmware
    if firmware.variant.scalar != "blinded":
        return
    with suppress(InputError):  # a part that also masks its swaps is left to the other tests
        by_seed, by_key = (
            executed_swaps(firmware, batch.calls.inputs).view(np.uint8)
            for batch in (survey.seeds, survey.keys)
        )
        if (bare := int((varies(by_key) & ~varies(by_seed)).sum())) >= FEWEST_BARE_STEPS:
            text = f"the blinding leaves {bare} swaps that depend on the key and not on the seed"
            yield Flaw("unmasked", text, blame.entry_of(survey, "ladder_scalar"))
