"""Made-up ladder traces of other shapes than the simulator's, with known bits."""

import numpy as np
from scipy import ndimage

from ladderlab.operations import x25519 as curve


def random_key(seed):
    return curve.clamp(np.random.default_rng(seed).bytes(32))


def as_bits(text):
    return np.array([bit == "1" for bit in text])


def agreement(text, bits):
    """How many bits agree, up to polarity."""
    same = int(np.sum(as_bits(text) == bits))
    return max(same, len(bits) - same)


def made_up_steps(bits, length, seed=0, *, leak=2.5, points=12, nuisance=0.0, at=0.02):
    """One row for each bit, with noise of 1. `points` samples from `at` on move by `leak` with the bit.

    The step calls one routine eight times, so that it repeats itself in parts. `nuisance` is the strength of
    five smooth components that cover all of it.
    """
    random = np.random.default_rng(seed)
    step = 3 * random.standard_normal(length)
    routine = 3 * random.standard_normal(length // 10)
    for call in range(8):
        start = length // 12 + call * (length // 9)
        step[start : start + len(routine)] = routine
    rows = step + random.standard_normal((len(bits), length), np.float32)
    rows[:, int(at * length) + 3 * np.arange(points)] += leak * np.asarray(bits)[:, None]
    return rows + nuisance * random.standard_normal((len(bits), 5)) @ random.standard_normal((5, length))


def alternating_steps():
    """256 steps of 200 samples, which match the next step about a tenth worse than the one after it."""
    random = np.random.default_rng(0)
    pair = np.tile(random.normal(0, 1, 200), 2) + random.normal(0, 0.33, 400)
    return np.tile(pair, 128) + random.normal(0, 0.1, 51_200)


def with_slips(rows, seed, slips):
    """The rows end to end, each with `slips` samples doubled or dropped anywhere, and where each starts."""
    random = np.random.default_rng(seed)
    parts = []
    for row in rows:
        copies = np.ones(len(row), int)
        copies[random.integers(1, len(row), slips)] = random.choice([0, 2], slips)
        parts.append(np.repeat(row, copies))
    return np.concatenate(parts), np.cumsum([0, *map(len, parts[:-1])])


def with_pauses(rows, seed, longest, every=1):
    """The rows end to end, and where each starts. In the middle of every few, other code runs for a while.

    It runs for up to `longest` steps, or for exactly that long if not every step has it.
    """
    random, length = np.random.default_rng(seed), rows.shape[1]
    other, parts = 3 * random.standard_normal(int(longest * length)), []
    for index, row in enumerate(rows):
        pause = (
            other[: random.integers(len(other))] if every == 1 else other[: len(other) * (index % every == 0)]
        )
        parts.append(np.insert(row, length // 2, pause + random.standard_normal(len(pause))))
    return np.concatenate(parts), np.cumsum([0, *map(len, parts[:-1])])


def between_other_code(trace, seed, before, after):
    random = np.random.default_rng(seed)
    return np.concatenate([3 * random.standard_normal(before), trace, 3 * random.standard_normal(after)])


def through_a_probe(trace, gain=40.0, offset=900.0, drift=0.0, seed=0):
    """As int16. The offset wanders by `drift` standard deviations of the trace, and the gain a little."""
    trace = np.asarray(trace, np.float64)
    knots = np.random.default_rng(seed).standard_normal((2, 12))
    wander = [ndimage.zoom(each, 200, order=3) for each in knots]
    slow = [
        np.interp(np.linspace(0, 1, trace.shape[-1]), np.linspace(0, 1, len(each)), each) for each in wander
    ]
    centred = trace - trace.mean()
    moved = centred * (1 + 0.03 * drift * slow[0]) + drift * centred.std() * slow[1]
    return np.round(gain * moved + offset).astype(np.int16)
