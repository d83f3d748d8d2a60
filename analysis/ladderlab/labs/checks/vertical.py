"""The checks of labs 3 and 4, whose attacks predict or replay the values of a step."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ladderlab.core.arrays import Doubles
from ladderlab.firmware.catalog import load_target
from ladderlab.labs.checks.frame import (
    bits_of,
    exercise,
    function,
    given,
    random,
    random_element,
    require,
    require_bits,
    require_close,
)
from ladderlab.labs.checks.victims import Victim, on_a_stranger, require_bits_as_given
from ladderlab.labs.steps import split_steps
from ladderlab.operations import x25519 as curve
from ladderlab.store import Capture


def _word_weights(value: int, size: int) -> Any:
    return np.unpackbits(np.frombuffer(curve.encode(value), np.uint8)).reshape(-1, 8 * size).sum(axis=1)


def _pearson(predictions: Any, samples: Any) -> Doubles:
    from scipy.stats import zscore

    return zscore(predictions).T @ zscore(samples) / len(samples)


def _points(capture: Capture) -> list[int]:
    assert capture.points is not None
    return [int.from_bytes(point.tobytes(), "little") for point in capture.points]


@exercise(3, 1)
def _weights(victim: Victim, word_weights: Any) -> None:
    for size in (1, 2, 4):
        for value in (0, 1, curve.P - 1, random_element()):
            hint = (
                f"the weights of {value:#x} in words of {size} bytes are wrong. The lowest word comes first."
            )
            require_close(function(word_weights)(value, size), _word_weights(value, size), hint)


@exercise(3, 2)
def _correlation(victim: Victim, correlate: Any) -> None:
    predictions, samples = random().normal(16, 3, (30, 4)), random().normal(900, 50, (30, 7))
    right = _pearson(predictions, samples)
    hint = "these are not Pearson's coefficients. Centre each column, and divide it by its norm."
    require_close(function(correlate)(predictions, samples), right, hint)


@exercise(3, 3)
def _cpa(victim: Victim, recover: Any, *traces: Any) -> str:
    hint = "After each bit, carry on from the states of the guess that won."
    if not callable(recover):
        return require_bits_as_given(victim, recover, traces, hint, 1.0)
    points, steps = traces
    remark = require_bits(recover(points, steps), victim.swaps(steps.shape[1]), hint)
    swaps = victim.strangers(steps.shape[1])[1]
    with victim.simulated(swaps, len(points)) as capture, on_a_stranger():
        require_bits(recover(_points(capture), split_steps(capture)), swaps, hint)
    return remark


def _require_scared(attack: Any, right: Any) -> None:
    is_scared = isinstance(given(attack), getattr(sys.modules.get("scared"), "CPAAttack", ()))
    require(is_scared, "the answer must be a scared.CPAAttack.")
    has_run = attack.results is not None and attack.processed_traces
    require(has_run, "the attack has not run yet: call its run() on the container.")
    hint = "scared's correlations are not those of `aa` with step 1. Check the frame and the model."
    require_close(attack.results, right, hint, floor=1e-3)


@exercise(3, 4)
def _scared(victim: Victim, attack: Any, *own: Any) -> None:
    if own:  # a notebook of the first release hands in the attack, and the student's own correlations
        return _require_scared(attack, *own)
    size = load_target(victim.target).core.word_bytes
    with victim.simulated(f"1{random().integers(2)}0", 40) as capture:
        steps, right = split_steps(capture), []
        starts = [(curve.ladder_step(curve.State(1, 0, u, 1), u, 1).state, u) for u in _points(capture)]
        for guess in (0, 1):
            weights = [_word_weights(curve.ladder_step(*start, guess).aa, size) for start in starts]
            right.append(_pearson(np.array(weights, float), steps[:, 1]))
        return _require_scared(function(attack)(capture.to_scared(), steps.shape[2]), right)


@exercise(4, 1)
def _similarity(victim: Victim, similarity: Any) -> None:
    for length in (400, 643):
        step, template, mean = random().normal(0, 1, (3, length))
        step, template, mean = step + 9 * mean + 5, template + step + 9 * mean, 9 * mean
        right = np.corrcoef((step - mean)[length // 8 :], (template - mean)[length // 8 :])[0, 1]
        hint = "subtract `mean` from both, drop the first eighth of the samples, and correlate the rest."
        require_close(function(similarity)(step, template, mean), right, hint)


def _xor(bits: str, mask: str) -> str:
    return "".join("01"[bit != flip] for bit, flip in zip(bits, mask, strict=False))


def _require_templates(victim: Victim, attack: Any, clone: Any, count: int, hint: str, runs: int) -> str:
    """Require an attack that finds each unknown bit with so many `runs` of the clone.

    A fresh victim is the lab's trace with a clone that inverts some bits of every key. The bits that match
    the trace are then others, and the traces are still the rig's own.
    """
    right, template = victim.swaps(count), cache(clone)

    def run(mask: str) -> str:
        asked: list[int] = []

        def other_clone(swaps: Any) -> Any:
            bits = bits_of(swaps)
            is_possible = bits[:1] == "1" and len(bits) <= count
            require(is_possible, f"`clone` takes up to {count} bits that start with 1, not {bits!r:.60}.")
            asked.append(len(bits) - 1)
            return template(_xor(bits, mask)).copy()

        remark = require_bits(function(attack)(other_clone), _xor(right, mask), hint)
        for step in range(1, count):
            times = asked.count(step)
            require(
                1 <= times <= runs, f"it runs the `clone` that it is given {times} times for step {step}."
            )
        require(runs > 1 or 0 not in asked, "it runs `clone` for step 0, whose bit is known.")
        return remark

    remark, swaps = run("0" * count), victim.strangers(count)[1]
    with on_a_stranger():
        run(_xor(right, swaps))
    return remark


@exercise(4, 2)
def _templates(victim: Victim, attack: Any, *rest: Any) -> str:
    hint = "Compare step i with the clone's run on i known bits and a guess."
    if not callable(attack):
        return require_bits_as_given(victim, attack, rest, hint, 1.0)
    clone, count = rest
    return _require_templates(victim, attack, clone, count, hint, sys.maxsize)


@exercise(4, 3)
def _one_template(victim: Victim, attack: Any, clone: Callable[[str], Any], count: int) -> str:
    hint = "Put the threshold between the two bands of the plot."
    return _require_templates(victim, attack, clone, count, hint, 1)
