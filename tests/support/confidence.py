"""Seeded cases with a known truth, on which the confidence of steps and of bits is checked."""

import numpy as np
from scipy import signal

from ladderlab.attacks import horizontal
from ladderlab.attacks.common import search
from ladderlab.attacks.common.view import View
from ladderlab.core.errors import InputError
from ladderlab.operations.x25519 import X25519
from ladderlab.signal import find_steps
from support.ladders import made_up_steps, through_a_probe, with_pauses, with_slips

BANDS = (0, 0.2, 0.6, 0.75, 0.9, 1.01)


def cut_case(seed):
    """The confidence that `find_steps` has in a cut, and whether the cut is right. None if it refuses."""
    random = np.random.default_rng(seed)
    length, count = int(random.integers(150, 700)), int(random.integers(12, 50))
    rows = made_up_steps(random.random(count) < 0.5, length, seed)
    rows += random.choice([0, 2, 5, 12]) * random.standard_normal(rows.shape)
    trace, starts = [with_slips(rows, seed, 0), with_slips(rows, seed, 2), with_pauses(rows, seed, 0.2)][
        random.integers(3)
    ]
    hint = [{}, {"count": count}, {"step_samples": length}][random.integers(3)]
    kind = random.choice(["loop", "wrong length", "noise"], p=[0.55, 0.3, 0.15])
    if kind == "wrong length":
        hint = {"step_samples": int(length * random.choice([random.uniform(0.2, 3), 2]))}
    elif kind == "noise":
        trace = signal.lfilter([1], [1, -random.choice([0, 0.8])], random.normal(0, 3, len(trace)))
    try:
        found = find_steps(through_a_probe(trace), **hint)
    except InputError:
        return None
    # A cut is right if nine rows in ten start at one place of the step, each in the step after the last.
    steps = np.searchsorted(starts, found.starts + length // 2, "right") - 1
    places = found.starts - starts[steps.clip(0)]
    in_place = np.abs(places - np.median(places)) <= max(length // 8, np.ptp(np.diff(starts)))
    is_right = in_place.mean() >= 0.9 and np.mean(np.diff(steps) == 1) >= 0.9 and len(steps) >= 0.8 * count
    return found.confidence, bool(is_right and kind != "noise")


def claims(trace, bits, **known):
    """The confidence of `horizontal` in each bit without a public key, and whether it is right up
    to polarity."""
    view = View(lambda index, part: trace[part], 1, len(trace), X25519, X25519.ladder, **known)
    guess = horizontal.run(view)
    right = (guess.log_odds > 0) == bits
    confidence = search.confidence(guess, view.ladder, None, search_failed=False)
    return confidence, right if right.mean() >= 0.5 else ~right


def bits_case(seed):
    """`claims` for a leak of any strength or none, beside up to five carries."""
    random = np.random.default_rng(seed)
    length, bits = int(random.choice([12, 16, 24])), random.random(int(random.choice([128, 255]))) < 0.5
    rows = random.normal(0, 3, length) + random.standard_normal((len(bits), length))
    signals = [(bits, random.choice([0, 1.5, 2.2, 3, 4, 6, 12]), length // 4)]
    for _ in range(random.choice([0, 0, 2, 5])):
        signals.append(
            (random.random(len(bits)) < random.uniform(0.2, 0.8), random.uniform(2, 9), length // 8)
        )
    for values, distance, most in signals:
        columns = random.choice(length, random.integers(1, most + 1), replace=False)
        rows[:, columns] += distance / np.sqrt(len(columns)) * values[:, None]
    return claims(through_a_probe(rows.ravel()), bits, step_samples=length)


def reliability(cases):
    """For each band of confidence: how many claims it has, their mean, and the share that was right."""
    claimed, right = (np.hstack(each) for each in zip(*filter(None, cases), strict=True))
    bands = np.digitize(claimed, BANDS)
    return [
        (int(np.sum(bands == band)), claimed[bands == band].mean(), right[bands == band].mean())
        for band in np.unique(bands)
    ]
