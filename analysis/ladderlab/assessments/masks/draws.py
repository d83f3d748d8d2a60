"""Finds masks that are drawn before the ladder, and that nothing is then computed from."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ladderlab.assessments.masks import blame
from ladderlab.assessments.masks.blame import Flaw
from ladderlab.assessments.masks.values import Values
from ladderlab.assessments.masks.wide import WIDTH, varies, wide_values
from ladderlab.core.arrays import Indices, Rows
from ladderlab.operations.generator import stream

_STREAM_BYTES = 1 << 14
"""No set-up draws more than this, which is all the RAM of most chips."""
_MOST = 0.75
"""A buffer counts as secret, or as unchanged, if this share of its bytes is."""


def unused(values: Values, struct_start: int | None) -> Iterator[Flaw]:
    """`struct_start` is a column of a variant's ladder state, which tells live stack from dead."""
    survey = values.survey
    bench, device = survey.bench, survey.seeds[:1]
    drawn = stream(device.calls.inputs.seeds[0].tobytes(), _STREAM_BYTES)
    for draw in survey.draws:
        if draw.after is None or (after := device.ram(draw.after)) is None:
            continue
        ram, before = bench.without_generator(after[0]), bench.ram_after(device.calls, draw.cycle)[0]
        changed = np.unique(wide_values(ram[np.newaxis], ram != before))
        # Both ends of a mask may have been adjusted, and a short one then has few stretches that were not.
        stretches = (changed[at : at + WIDTH] for at in range(len(changed) - WIDTH + 1))
        columns = np.unique([each for each in stretches if ram[each[0] : each[-1] + 1].tobytes() in drawn])
        if not len(columns):
            continue
        reaches, kinds = bench.follow(device.calls, draw.after.address, columns)
        # A line that declares a value public is listed whatever the value came from.
        kinds.discard("declassified")
        if not (reaches or kinds or _covers_secret(values, draw.cycle, ram, columns, struct_start)):
            text = "random bytes are drawn, and nothing is computed from them"
            yield Flaw("unused", text, blame.cause_in(device, draw.cycle - 1))


def _covers_secret(values: Values, cycle: int, ram: Rows, columns: Indices, struct_start: int | None) -> bool:
    """Whether the bytes wipe a secret, or wait for the ladder to overwrite them with one."""
    survey = values.survey
    if varies(survey.bench.ram_after(survey.keys.calls, cycle))[columns].mean() >= _MOST:
        return True
    is_dead_stack = struct_start is not None and survey.bench.data_bytes <= columns[0] < struct_start
    stays = (survey.effects(survey.seeds.step(0)).ram[0, columns] == ram[columns]).mean() >= _MOST
    return bool(stays and not is_dead_stack and survey.effects(values.later[-1]).key[columns].mean() >= _MOST)
