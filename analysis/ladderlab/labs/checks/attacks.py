"""The checks of labs 1, 3, 4 and 6, which teach attacks."""

from __future__ import annotations

from typing import Any

import numpy as np

from ladderlab.labs.checks.frame import exercise, given, random, require, require_bits, require_close
from ladderlab.labs.steps import split_steps
from ladderlab.operations import x25519 as curve
from ladderlab.store import Capture

# On a real board, one trace seldom gives every bit.
SINGLE_TRACE_SHARE = 0.95


@exercise(1, 1)
def _swap_bits(key: bytes, swap_bits: Any) -> None:
    generator = random()
    for each in (curve.clamp(generator.bytes(32)) for _ in range(8)):
        require_bits(swap_bits(each), each, curve.STEPS, "Step i compares key bits 254 - i and 255 - i.")


@exercise(1, 2)
def _step_length(key: bytes, length: Any, capture: Capture) -> None:
    hint = "that is not one step. Lower peaks come from multiplications, later ones from several steps."
    require_close(length, split_steps(capture).shape[2], hint, tolerance=0.01)


@exercise(1, 3)
def _swap_count(key: bytes, count: Any) -> None:
    hint = "the victim swaps another number of times. How many cycles does one swap add to the line?"
    require_close(count, curve.swap_bits(key).count("1"), hint, 0, 0.5)


@exercise(1, 4)
def _by_eye(key: bytes, bits: Any) -> str:
    return require_bits(bits, key, 12, "A row that swaps starts like row 0, and its arithmetic comes later.")


@exercise(1, 5)
def _by_duration(key: bytes, bits: Any, count: int) -> str:
    return require_bits(bits, key, count, "Put the threshold between the two durations.")


@exercise(3, 1)
def _weights(key: bytes, word_weights: Any) -> None:
    values = [0, 1, curve.P - 1, int.from_bytes(random().bytes(31), "little")]
    for size in (1, 2, 4):
        for value in values:
            bits = np.unpackbits(np.frombuffer(curve.encode(value), np.uint8))
            hint = (
                f"the weights of {value:#x} in words of {size} bytes are wrong. The lowest word comes first."
            )
            require_close(word_weights(value, size), bits.reshape(-1, 8 * size).sum(axis=1), hint)


@exercise(3, 2)
def _correlation(key: bytes, correlate: Any) -> None:
    predictions, samples = random().normal(16, 3, (30, 4)), random().normal(900, 50, (30, 7))
    right = np.corrcoef(predictions.T, samples.T)[:4, 4:]
    hint = "these are not Pearson's coefficients. Centre each column, and divide it by its norm."
    require_close(correlate(predictions, samples), right, hint)


@exercise(3, 3)
def _cpa(key: bytes, bits: Any, count: int) -> str:
    return require_bits(bits, key, count, "After each bit, carry on from the states of the guess that won.")


@exercise(3, 4)
def _scared(key: bytes, attack: Any, own: Any) -> None:
    require(hasattr(given(attack), "results"), "the answer must be a scared.CPAAttack.")
    require(attack.results is not None, "the attack has not run yet: call its run() on the container.")
    require_close(
        attack.results, own, "scared's correlations differ from yours. Check the frame.", floor=1e-4
    )


@exercise(4, 1)
def _similarity(key: bytes, similarity: Any) -> None:
    step, template, mean = random().normal(0, 1, (3, 400))
    step, template, mean = step + 9 * mean + 5, template + step + 9 * mean, 9 * mean
    right = np.corrcoef((step - mean)[50:], (template - mean)[50:])[0, 1]
    hint = "subtract `mean` from both, drop the first eighth of the samples, and correlate the rest."
    require_close(similarity(step, template, mean), right, hint)


@exercise(4, 2)
def _templates(key: bytes, bits: Any, count: int) -> str:
    return require_bits(bits, key, count, "Compare step i with the clone's run on i known bits and a guess.")


@exercise(4, 3)
def _one_template(key: bytes, attack: Any, clone: Any, count: int) -> str:
    asked: list[str] = []

    def counted(swaps: str) -> Any:
        asked.append(swaps)
        return clone(swaps)

    remark = require_bits(attack(counted), key, count, "Put the threshold between the two bands of the plot.")
    require(0 < len(asked) < count, f"it must run `clone` once for each unknown bit, not {len(asked)} times.")
    return remark


@exercise(6, 1)
def _points_of_interest(key: bytes, most_varying: Any) -> None:
    rows = random().normal([900, 0, 500, 0, 0, 100], [1, 8, 2, 32, 4, 16], (200, 6))
    hint = "these are not the columns with the largest variance, in the order of time."
    require_close(most_varying(rows, 3), [1, 3, 5], hint)
    require_close(most_varying(rows[:, ::-1], 2), [0, 2], hint)


@exercise(6, 2)
def _two_means(key: bytes, two_means: Any) -> None:
    generator = random()
    for share, low, high in ((0.5, -3, 3), (0.9, 100, 108), (0.1, 0, 8)):
        upper = generator.random(300) < share
        values = np.where(upper, high, low) + generator.uniform(-2, 2, 300)
        hint = f"it fails when {share:.0%} of the values are in the upper group, which must get True."
        require_close(two_means(values), upper, hint)


@exercise(6, 3)
def _clustering(key: bytes, read_swaps: Any, upper: Any) -> str:
    # The sign of a principal component is arbitrary, so a right answer works with both.
    require_bits(read_swaps(~upper), key, len(upper), "Give each group one bit.", SINGLE_TRACE_SHARE)
    return require_bits(read_swaps(upper), key, len(upper), "Give each group one bit.", SINGLE_TRACE_SHARE)
