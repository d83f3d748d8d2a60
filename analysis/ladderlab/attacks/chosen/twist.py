"""The twist attack: the output for one point off the curve gives the key modulo the twist's small factors.

A clone with the key 1 shows what the firmware adds to its keys. If that changes from run to run, the victim
is asked a few times, to see whether any answer fits its key. Validation refuses the point.
"""

from typing import NamedTuple

import numpy as np

from ladderlab.attacks.chosen.bench import Bench, Victim
from ladderlab.core.arrays import as_rows
from ladderlab.core.operation import SEED_BYTES

_REPEATS = 4
"""Even by the smallest modulus, 23, so many answers all fit a key by chance only once in 17,000 times."""


class Answer(NamedTuple):
    """What one query gave."""

    output: bytes | None
    """It is None for a refusal."""
    residues: tuple[int, int] | None
    """As `Twist.residues` gives them. It is None unless victim and clone computed on the twist."""


class Haul(NamedTuple):
    answers: list[Answer]
    scalar_changes: bool
    """Whether the clone gave different outputs for one key."""


def attack(bench: Bench, victim: Victim) -> Haul:
    twist = bench.ladder.twist
    assert twist is not None
    random = np.random.default_rng(0)
    seeds = as_rows(bench.public_seed or random.bytes(SEED_BYTES) for _ in range(_REPEATS))
    known = bench.clone.outputs(as_rows([twist.key(1)] * _REPEATS), as_rows([twist.point] * _REPEATS), seeds)
    of_key_one = twist.logarithm(known[0]) if known[0] else None
    scalar_changes, answers = len(set(known)) > 1, list[Answer]()
    for done in range(count := _REPEATS if scalar_changes else 1):
        bench.progress("Querying the victim", done, count)
        output = victim.output(twist.point)
        found = twist.logarithm(output) if output else None
        residues = None if found is None or of_key_one is None else twist.residues(found, of_key_one)
        answers.append(Answer(output, residues))
    return Haul(answers, scalar_changes)
