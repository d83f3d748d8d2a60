"""Maps the strongest samples of an attack's evidence to the code. The attack itself never learns of it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ladderlab.assessments.cause import Listing, cause_of, explain, own_place, place_of
from ladderlab.assessments.key_recovery.attempt import Attempt
from ladderlab.assessments.key_recovery.blinding import swaps_of
from ladderlab.assessments.place import Cause, Frame, Place, Sighting
from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.campaign.plan import plan_of
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Indices, Mask
from ladderlab.core.errors import LadderlabError
from ladderlab.core.schema import Document, Named
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.leakage import MAX_OFFSET
from ladderlab.rigs.base import Inputs
from ladderlab.store import Capture

_MOST_SAMPLES, _MOST_PLACES = 64, 8
"""This many of the strongest samples are looked up, and the strongest of this many lines are explained."""
_LEAST_SHARE = 0.5
"""A sample counts as evidence if it is at least half as strong as the strongest."""
_STEP = 6
"""The evidence is looked up in this step of the capture: past the small first ones, and quick to reach."""
_RUNS = 512
"""The most runs from which the leaking term is learnt. A difference in variance takes them all."""


@dataclass(frozen=True)
class Evidence(Document):
    """A line of the source in which an attack's evidence is strong."""

    function: str | None
    file: str | None
    line: int | None
    caller: str | None
    """The file and line of the nearest call from C."""
    text: str
    """How strong the evidence is, and at which sample of a step."""
    address: int | None = None
    instruction: str | None = None
    stack: tuple[Named[Frame], ...] = ()
    term: str | None = None
    """The term of the power model that leaks most. Measured traces have none."""
    explanation: str | None = None

    @classmethod
    def of(cls, sighting: Sighting) -> Evidence:
        place, cause = sighting.place, sighting.cause
        return cls(*place[:3], place.caller, sighting.text, **(vars(cause) if cause else {}))

    @property
    def place(self) -> Place:
        return Place(self.function, self.file, self.line, caller=self.caller)


def sightings_of(attack: Attack, capture: Capture, firmware: Firmware, attempt: Attempt) -> list[Sighting]:
    """Where the evidence of an attack that succeeded lies, strongest first. There is at least one place."""
    causes = None if capture.firmware is None else partial(_causes, attack, capture, attempt)
    part = "a step's slice" if capture.window and capture.window.slice else "a step"
    return sightings_from(attempt.guess, firmware, causes, part)


def sightings_from(
    guess: Guess,
    firmware: Firmware,
    causes: Callable[[Indices], list[tuple[int, Cause]]] | None,
    part: str = "a step",
) -> list[Sighting]:
    """The same for any guess. `causes` gives the first of some columns at each source line, and its cause."""
    found = dict[object, Sighting]()
    strength = np.nan_to_num(np.zeros(1) if guess.evidence is None else guess.evidence)
    if strength.max() > 0 and causes is not None:
        columns = np.argsort(-strength, kind="stable")[:_MOST_SAMPLES]
        columns = columns[strength[columns] >= _LEAST_SHARE * strength.max()]
        with suppress(LadderlabError):  # a board can run code that the simulator cannot
            for column, cause in causes(columns):
                text = f"{guess.evidence_label}: {strength[column]:.3g} at sample {column:,} of {part}"
                found.setdefault(own_place(cause), Sighting(place_of(cause), text, cause))
    return list(found.values()) or [somewhere_in(firmware, "the samples cannot be placed")]


def somewhere_in(firmware: Firmware, why: str) -> Sighting:
    """The function under test, as the place of a leak that has no nearer one."""
    entry = cause_of(firmware, firmware.program.symbol(firmware.function))
    return Sighting(place_of(entry), f"somewhere in this function: {why}", entry)


def first_at_each_line(causes: list[Cause]) -> list[int]:
    """The places in `causes` of the first at each source line, for as many lines as are explained."""
    lines = [own_place(cause) for cause in causes]
    return [lines.index(line) for line in dict.fromkeys(lines)][:_MOST_PLACES]


def _causes(attack: Attack, capture: Capture, attempt: Attempt, columns: Indices) -> list[tuple[int, Cause]]:
    """The first of `columns` at each source line, with its cause."""
    setup, steps = Setup.of(capture), attempt.steps
    window, step = setup.window, min(_STEP, len(steps) // 2)
    assert window is not None
    assert setup.samples is not None
    samples = np.clip(steps.samples_of(step, columns), 0, setup.samples - 1)
    # Without `secret/` another run stands in, which does the same in each cycle if the code is constant-time.
    run = (plan_of(capture) or setup.plan).inputs(attempt.trace, attempt.trace + 1)[0]
    if setup.sees_inside:
        # The simulator need not go on past the samples.
        share = (int(samples.max()) + 1) / setup.samples
        needed = step + 2 if window.steps else int(share * (window.stop - window.start)) + 2 * MAX_OFFSET + 1
        setup = replace(setup, window=window.until(min(window.stop, window.start + needed)), samples=None)
    listing = Listing.of(setup, run)
    kept = first_at_each_line(listing.causes(samples, setup.samples))
    inputs, groups, order = _contrast(
        attack, setup, run, window.start + step if window.steps else None, key_bits=attempt.shows_key_bits
    )
    causes = explain(setup, inputs, groups, samples[kept], order, listing=listing)
    return list(zip(columns[kept].tolist(), causes, strict=True))


def _contrast(
    attack: Attack, setup: Setup, run: Inputs, step: int | None, *, key_bits: bool
) -> tuple[Inputs, Mask, int]:
    """Runs that start with `run`, in two groups that differ in what the attack reads, and at which order."""
    drawn = setup.plan.inputs(0, _RUNS)[0]
    operation = setup.image.operation
    keys = operation.draw("secret", setup.plan.random("contrast", 0, _RUNS, operation.size("secret")))
    inputs = replace(drawn, keys=keys, points=np.repeat(run.points, _RUNS, axis=0))
    inputs.keys[0], inputs.seeds[0] = run.keys[0], run.seeds[0]
    swaps = None if attack.reads_values or step is None else swaps_of(setup.image, inputs)
    if swaps is not None and key_bits:
        swaps = np.logical_xor.accumulate(swaps, axis=1)
    if swaps is not None and (swaps[:, step] != swaps[0, step]).any():
        return inputs, swaps[:, step], 1
    varies = np.arange(_RUNS) % 2 == 1
    inputs.keys[~varies] = run.keys[0]
    if not attack.reads_values:
        return inputs, varies, 1
    # Against repeats of one run, what varies is all that the values move.
    inputs.seeds[~varies] = run.seeds[0]
    return inputs, varies, 2
