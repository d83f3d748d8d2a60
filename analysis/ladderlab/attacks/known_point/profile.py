"""What the attacks with a clone do first: record it under known keys, and find the swap in its steps."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ladderlab.attacks.common.attack import Guess
from ladderlab.attacks.common.swap import swap_samples
from ladderlab.attacks.common.view import View
from ladderlab.attacks.known_point.bookkeeping import bookkeeping_samples
from ladderlab.attacks.known_point.walk import Walk, steps_to_walk
from ladderlab.core.arrays import Floats, Mask, Rows, as_rows
from ladderlab.core.errors import InputError
from ladderlab.core.operation import SEED_BYTES
from ladderlab.core.wording import command
from ladderlab.signal.floors import EPSILON, TINY
from ladderlab.signal.steps import Steps, outline

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
FEWEST_STEPS = 4
"""The mean of the target's steps is subtracted from each, which leaves too little of fewer steps."""
CHANCE_STEPS = 128
"""This many unrelated steps show how far correlations spread by chance."""
FIRST_STEP = 4
"""The first step that is like all others. Those before may have small operands, or fixed swap bits."""
RUNS = 32
"""The runs of a profile: one group of the simulator's lanes."""

_OUTSIDE_SAMPLES, _FEWEST_OUTSIDE_STEPS = 50_000_000, 96
"""The steps of outside code may be long, so its profile has at most 200 MB if that holds 3 of each run."""
_OUTSIDE_STARTS = 4
"""Its runs share 4 points and seeds, since a predictor may have to run the image for each."""
_COMPARED_STEPS = 16
"""About this many steps of the clone, and of the target, give `Profile.likeness`."""
_ALIKE = 0.9
"""If `Profile.likeness` is below this, the other polarity is tried, and a failure draws a warning."""
_OWN_SEED = b"a seed that the attacker chooses"


CloneInputs = tuple[Rows, Rows, Rows]
"""The keys, points and seeds of some runs of the clone."""


@dataclass(frozen=True)
class Profile:
    """Runs of the clone on random keys and points."""

    keys: Rows
    points: Rows
    seeds: Rows
    swaps: list[str]
    """The swap bits of each run, up to its last recorded step."""
    rows: Floats
    """The recorded steps, run after run, less their mean. They are zero in the swap."""
    left_out: Mask
    mean: Floats
    """How the clone's average step differs from the target's."""
    sign: int
    """This is -1 if the clone's probe is the other way round."""
    likeness: float
    """How its steps correlate with the target's average step, over how the target's own steps do."""

    def again(self, view: View) -> Floats:
        """Record `rows` once more, with other noise."""
        steps = range(FIRST_STEP, len(self.swaps[0]))
        return self.reduced(view, _record(view, (self.keys, self.points, self.seeds), steps, self.sign))

    def reduced(self, view: View, rows: Floats) -> Floats:
        """More steps of the clone, which have the capture's polarity, in the form of `rows`."""
        return view.steps.residuals(rows, ~self.left_out) - self.mean


def seed_for(view: View) -> bytes:
    """The seed to predict with: the public one of a frozen generator, or else any, since all are wrong."""
    return view.public_seed or _OWN_SEED


def record_profile(view: View, steps: int) -> Profile:
    """Record a profile of about this many steps on the clone."""
    view.require_steps(FEWEST_STEPS)
    is_outside = view.ladder.variant is None
    if is_outside:
        steps = min(steps, max(_OUTSIDE_SAMPLES // view.steps.length, _FEWEST_OUTSIDE_STEPS))
    random = np.random.default_rng(0)
    stop = FIRST_STEP + -(-steps // RUNS)
    seeds = random.integers(0, 256, (RUNS, SEED_BYTES), np.uint8)
    points = view.operation.draw(
        "public", random.integers(0, 256, (RUNS, view.operation.size("public")), np.uint8)
    )
    if is_outside:
        points, seeds = (each[np.arange(RUNS) % _OUTSIDE_STARTS] for each in (points, seeds))
    keys, swaps = [], []
    for point, seed in zip(points, seeds, strict=True):
        finder, bits = view.ladder.key_finder(point.tobytes(), seed.tobytes()), ""
        for choices in random.choice(["01", "10"], stop):
            bits += next(bit for bit in choices if finder.starting_with(bits + bit))
        keys.append(finder.starting_with(bits) or b"")
        swaps.append(bits)

    view.progress("Profiling the clone", 0, 1)
    tried = []
    for sign in (1, -1):
        rows = _record(view, (as_rows(keys), points, seeds), range(FIRST_STEP, stop), sign)
        tried.append((_likeness(view, rows), sign, rows))
        if tried[-1][0] > _ALIKE:
            break
    likeness, sign, rows = max(tried, key=lambda each: each[0])
    left_out = swap_samples(view, rows, np.array([bit == "1" for bits in swaps for bit in bits[FIRST_STEP:]]))
    if view.ladder.may_show_key_bits:
        left_out |= bookkeeping_samples(view, view.steps.residuals(rows, ~left_out), swaps, FIRST_STEP)
    if left_out.all():
        raise InputError(
            "every sample of a step shows the swap itself, so none is left for this attack. "
            f"`{command('attack horizontal')}` uses that leak"
        )
    rows = view.steps.residuals(rows, ~left_out)
    mean = rows.mean(axis=0)
    rows -= mean
    view.progress("Profiling the clone", 1, 1)
    return Profile(as_rows(keys), points, seeds, swaps, rows, left_out, mean, sign, likeness)


def _likeness(view: View, rows: Floats) -> float:
    """`Profile.likeness`, taken step by step: aligning makes an average look like what it was aligned to."""
    shape = unit_rows(outline(view.steps.mean))
    theirs, own = (
        np.median([unit_rows(outline(row)) @ shape for row in each])
        for each in (rows[:: len(rows) // _COMPARED_STEPS], view.rows(0, 0, _COMPARED_STEPS))
    )
    return float(theirs / max(own, EPSILON))


def steps_with_sign(view: View, sign: int) -> Steps:
    """The capture's steps, as a clone of this polarity shows them."""
    return replace(view.steps, mean=view.steps.mean * np.float32(sign))


def _record(view: View, inputs: CloneInputs, steps: range, sign: int) -> Floats:
    assert view.clone is not None
    keys, points, seeds = inputs
    like = steps_with_sign(view, sign)
    rows = view.clone.rows(like, keys, points, steps.start, steps.stop, seeds)
    rows *= sign
    return rows.reshape(-1, like.length)


@dataclass(frozen=True)
class Victim:
    """The run under attack."""

    point: bytes
    rows: Floats
    """Its steps less their mean. They are zero in the swap."""
    traces: int


def victim_of(view: View, left_out: Mask) -> Victim:
    """The first trace, averaged with those after it that compute the same values."""
    assert view.points is not None
    same = (view.points == view.points[0]).all(axis=1)
    fresh = view.ladder.randomized and view.public_seed is None
    traces = 1 if fresh else len(view) if same.all() else int(same.argmin())
    rows = view.rows()
    for index in range(1, traces):
        rows += view.rows(index)
        view.progress("Averaging traces", index + 1, traces)
    rows /= traces
    rows = view.steps.residuals(rows, ~left_out)[: steps_to_walk(view)]
    rows -= rows.mean(axis=0)
    return Victim(view.points[0].tobytes(), rows, traces)


def guess_of(found: Walk, traces: int, clone: Profile, evidence: Floats, label: str) -> Guess:
    """The guess that a walk gives. It has a warning if the walk failed with a clone unlike the target."""
    unlike = (
        "the clone's steps do not look like the capture's: check that the firmware, the target and the "
        "samples per cycle are the same"
    )
    return Guess(
        found.log_odds,
        traces,
        at_chance=not found.held,
        gave_up=found.gave_up,
        proven=found.held > 0,
        evidence=evidence,
        evidence_label=label,
        left_out=clone.left_out,
        warnings=[unlike] if clone.likeness < _ALIKE and not found.held else [],
    )


def unit_rows(rows: Floats) -> Floats:
    """The rows scaled to length 1, so that the product of two is their correlation."""
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + np.float32(TINY))


def chance_spread(target: Floats, unrelated: Floats) -> float:
    """The standard deviation of the correlation between unit rows that have nothing to do with each other."""
    return float(np.sqrt(np.mean(np.square(target[1:] @ unrelated[:CHANCE_STEPS].T)))) + EPSILON
