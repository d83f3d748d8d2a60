"""Judges `zero-value`: lets it query, searches for the key, and sets a failure beside its control."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from ladderlab.assessments.cause import Listing, explain
from ladderlab.assessments.chosen_point.devices import RigVictim, bench_on
from ladderlab.assessments.chosen_point.drawing import draw_zero_value
from ladderlab.assessments.chosen_point.result import ZeroValueResult
from ladderlab.assessments.key_recovery.attempt import with_key
from ladderlab.assessments.key_recovery.score import LEAK_LEVEL, Score, score
from ladderlab.assessments.key_recovery.sightings import first_at_each_line, sightings_from
from ladderlab.assessments.place import Cause
from ladderlab.assessments.result import Coverage, Finding
from ladderlab.attacks.chosen import zero_template, zero_value
from ladderlab.attacks.chosen.bench import Bench
from ladderlab.attacks.chosen.zero_template import Template
from ladderlab.attacks.common.attack import Guess
from ladderlab.attacks.common.search import DEPTH, Found, as_text, find_key
from ladderlab.attacks.glitch.bench import QUICK_BITS, CannotAimError
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arrays import Indices, Mask
from ladderlab.core.window import Window
from ladderlab.core.wording import counted, flag, sentences
from ladderlab.rigs.base import Inputs, Rig

NAME = "zero-value"

_UNIT = "standard deviations of a step's score"
_COMPARED_RUNS = 256
"""If no two of so many runs start alike, a guess at a scalar's start fits under one run in some 10,000."""
_CONTRAST_RUNS = 64
"""The leaking term is learnt from so many runs. A zero changes nearly every bit, so few are needed."""


def assess(setup: Setup, workers: Workers) -> ZeroValueResult:
    """Attack the fixed key of `setup`, for the steps of its window and with its traces in each query."""
    ladder = setup.image.ladder
    assert ladder is not None
    assert ladder.zero_points is not None
    untried = partial(ZeroValueResult, NAME, setup, subject=setup.image.subject)
    if lacking := ladder.zero_points.lacking:
        return untried("not run", f"Not run: {lacking}.", no_control=lacking)
    with setup.open_rig(workers.threads) as rig:
        bench = bench_on(rig, setup.plan, workers.progress)
        try:
            template = zero_template.learn(bench)
        except CannotAimError as error:
            return untried(None, f"The victim was not queried, since {error}.", _doubt=str(error))
        result, guess = _judged(setup, rig, bench, template)
        if result.leaks:
            causes = partial(_causes, setup, bench, template)
            return replace(result, _places=tuple(sightings_from(guess, setup.image, causes)))
        if result._doubt:
            return result
        # A frozen generator gives every run the same scalar. The attack need not know which.
        return replace(result, _control=_judged(setup.frozen(), rig, bench, template, QUICK_BITS)[0])


def _judged(
    setup: Setup, rig: Rig, bench: Bench, template: Template, most: int | None = None
) -> tuple[ZeroValueResult, Guess]:
    """The result of the attack on at most so many steps, with no control, and its guess."""
    assert setup.window is not None
    plan, steps = setup.plan, min(setup.window.stop, most or setup.window.stop)
    traces = setup.traces or zero_value.usual_traces(template)
    haul = zero_value.attack(bench, template, RigVictim(rig, plan), steps, traces)
    guess = haul.guess
    found = find_key(guess, bench.ladder, plan.public_key, progress=bench.progress)

    runs = plan.inputs(0, _COMPARED_RUNS)[0]
    swaps = bench.clone.swaps(runs.keys, runs.seeds)
    is_steady = bool((swaps == swaps[0]).all())
    scored = score(guess.log_odds, swaps[0], 0, either_polarity=False) if is_steady else None
    finding, grounds = _finding(haul, found, scored, bench.ladder.steps - steps > DEPTH)
    doubt = None if finding else _doubt(swaps)
    if doubt:
        remedy = f"More {flag('traces' if guess.gave_up else 'steps')} may show the leak."
        grounds = sentences(grounds, f"That proves nothing, since {doubt}.", remedy)
    elif not finding:
        grounds = sentences(grounds, "Each run has a scalar of its own, so a guess is of no use in the next.")
    covered = Coverage.of_traces(setup, zero_value.WANTED_SEPARATION / traces**0.5, _UNIT)
    log_odds = np.pad(guess.log_odds, (0, len(swaps[0]) - len(guess.log_odds) if found else 0))
    return ZeroValueResult(
        NAME,
        setup,
        finding,
        grounds,
        setup.image.subject,
        key=found.key if found else None,
        swap_bits=as_text(swaps[0] if found and is_steady else log_odds > 0),
        first_step=0,
        confidence=tuple(special.expit(np.abs(log_odds)).tolist()),
        bits_right=scored.share if scored else None,
        bits_scored=scored.scored if scored else 0,
        p_value=scored.p_value if scored else None,
        wrong_steps=scored.wrong if scored else (),
        gave_up=guess.gave_up and not found,
        traces=guess.traces,
        step_samples=template.ordinary.length,
        attempts=1,
        queries=len(haul.queries),
        clone_traces=template.runs,
        separation=template.separation,
        taken_back=haul.taken_back,
        _doubt=doubt,
        _covered=replace(
            covered,
            window=f"steps 0:{haul.queries[-1].step + 1}",
            varied=("point", *covered.varied),
            extent=f"{counted(traces, 'trace')} in each query",
        ),
        _draw=partial(draw_zero_value, template, haul),
    ), guess


def _finding(
    haul: zero_value.Haul, found: Found | None, scored: Score | None, is_short: bool
) -> tuple[Finding | None, str]:
    if found:
        return with_key(found, scored)
    settled = len(haul.guess.log_odds)
    if haul.guess.gave_up:
        ending = f"No guess showed its zero in step {settled}, so the attack gave up."
    else:
        ending = f"It went for {counted(settled, 'step')}: too few for a key." if is_short else ""
    if scored is None:
        proof = f"The chosen points gave their zeros in {settled} steps in a row."
        return (
            ("leaks", sentences(proof, ending))
            if haul.guess.proven
            else (None, ending or "No key was found.")
        )
    right = f"{scored.scored - len(scored.wrong)} of {scored.scored} swap bits are right"
    if scored.p_value < LEAK_LEVEL:
        return "leaks", sentences(f"{right}: not by chance (p = {scored.p_value:.0e}).", ending)
    if haul.guess.proven:
        return "leaks", sentences(f"{right}, and each step showed the zero that was predicted.", ending)
    return None, sentences(f"{right}, which does not rule out guessing (p = {scored.p_value:.2g}).", ending)


def _doubt(swaps: Mask) -> str | None:
    """Why a failure against runs with these swaps is luck. A control that got further changes nothing."""
    if (starts := len(np.unique(swaps[:, :QUICK_BITS], axis=0))) == 1:
        return "every run's scalar starts alike, and the clone shows its zeros"
    if starts < len(swaps):
        return f"some of {len(swaps)} runs share the first {QUICK_BITS} bits of their scalars"
    return None


def _causes(setup: Setup, bench: Bench, template: Template, columns: Indices) -> list[tuple[int, Cause]]:
    """The first of `columns` at each source line, with what a zero changes there."""
    keys, points, seeds, is_zero = zero_template.clone_runs(bench, _CONTRAST_RUNS, np.random.default_rng(0))
    runs, length = Inputs(keys, points, seeds, seeds), template.ordinary.length
    watched = replace(setup, window=Window(zero_template.STEP, zero_template.STEP + 1), samples=length)
    listing = Listing.of(watched, runs[:1])
    kept = columns[first_at_each_line(listing.causes(columns, length))]
    return list(zip(kept.tolist(), explain(watched, runs, is_zero, kept, listing=listing), strict=True))
