"""Judges `twist`: checks its residues against the key, and sets a refusal or a failure beside its control."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import log2, prod

from scipy import stats

from ladderlab.assessments.chosen_point.devices import RigVictim, bench_on
from ladderlab.assessments.chosen_point.drawing import draw_twist
from ladderlab.assessments.chosen_point.result import TwistResult
from ladderlab.assessments.control import Twin, twin_of, why_no_twin
from ladderlab.assessments.key_recovery.score import LEAK_LEVEL
from ladderlab.assessments.key_recovery.sightings import somewhere_in
from ladderlab.assessments.result import WHOLE_RUN, Coverage
from ladderlab.attacks.chosen import twist as twist_attack
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.wording import sentences

NAME = "twist"

_SPARE_BITS = 32
"""A random factor hides a residue only if it is longer than the modulus. So many more bits leave no bias."""
_OFF_CURVE = "it computes on a point that is not on the curve"


def assess(setup: Setup, workers: Workers) -> TwistResult:
    """Attack the fixed key of `setup`."""
    result, is_refused = _judged(setup, workers)
    if result.leaks or result._doubt:
        return result
    twin: Twin = "frozen"
    if is_refused:
        # A blinded scalar would keep the key from the twin too, and outside code cannot be built another way.
        ladder = setup.image.ladder
        twin = (
            "unprotected"
            if (ladder and ladder.blinded) or why_no_twin(setup, "unvalidated")
            else "unvalidated"
        )
    elif why := why_no_twin(setup, twin):
        return replace(result, _grounds=sentences(result._grounds, f"It has no control: {why}."))
    result = replace(result, _control=(control := _judged(twin_of(setup, twin), workers)[0]), _twin=twin)
    if not (is_refused and control.leaks):
        return result
    grounds = (
        f"{result._on_twin.capitalize()} the same point gives {control.bits_learnt:.1f} bits of the key."
    )
    return replace(result, _finding="refused", _grounds=sentences(result._grounds, grounds))


def _judged(setup: Setup, workers: Workers) -> tuple[TwistResult, bool]:
    """The result with no control, and whether the victim refused every query."""
    with setup.open_rig(workers.threads) as rig:
        bench = bench_on(rig, setup.plan, workers.progress)
        haul = twist_attack.attack(bench, RigVictim(rig, setup.plan))
    twist, plain = bench.ladder.twist, bench.operation.ladder
    assert twist is not None
    assert plain is not None
    modulus, count = prod(twist.primes), len(haul.answers)
    bits = log2(modulus)
    covered = replace(Coverage.of_traces(setup, bits, "bits of the key"), window=WHOLE_RUN, models=())
    covered = replace(covered, varied=covered.varied if count > 1 else (), extent="one point of the twist")
    made = partial(
        TwistResult, NAME, setup, subject=setup.image.subject, attempts=1, queries=count, _covered=covered
    )
    if all(answer.output is None for answer in haul.answers):
        return made(None, "The firmware refuses the point, which is not on the curve."), True
    answers = [answer.residues for answer in haul.answers if answer.residues]
    if not answers:
        grounds = f"The output is no multiple of the point on the twist, but {_OFF_CURVE}."
        return made(None, sentences(grounds, "Another attack may use that."), _doubt=_OFF_CURVE), False

    truth = twist.number(setup.plan.key) % modulus
    fitting = [pair for pair in answers if truth in pair]
    p_value = float(stats.binom.sf(len(fitting) - 1, len(answers), 2 / modulus))
    picture = partial(draw_twist, twist.primes, plain.steps - 1, truth, answers)
    made = partial(made, modulus=modulus, residues=(fitting or answers)[0], p_value=p_value, _draw=picture)
    # If the clone's scalar never changes, the logarithm is exact, and one answer that fits is no accident.
    if fitting and (p_value < LEAK_LEVEL or not haul.scalar_changes):
        low, high = fitting[0]
        grounds = sentences(
            f"One output gives {bits:.1f} bits of the key, and not the whole key.",
            f"Modulo {modulus}, a key below n / 2 must be {low}, and one above must be {high}.",
            f"The victim's key has the residue {truth}.",
        )
        place = somewhere_in(setup.image, _OFF_CURVE)
        return made("leaks", grounds, residue=truth, bits_learnt=bits, _places=(place,)), False
    grounds = f"The firmware computes on the twist, and {len(fitting)} of {count} answers fit the key."
    doubt = None
    if not haul.scalar_changes:
        doubt = "every run has the same scalar, which the answer gives in part"
    elif bench.ladder.steps - plain.steps < bits + _SPARE_BITS:
        doubt = "its scalar is too short for the blinding to hide the key's residue"
    ending = (
        f"That proves nothing, since {doubt}." if doubt else "Each gives bits of a scalar that is used once."
    )
    return made(None, sentences(grounds, ending), _doubt=doubt), False
