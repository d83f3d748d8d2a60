"""Runs an attack blind, searches for the key, and only then looks at the secrets to score it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from scipy import special

from ladderlab.assessments.key_recovery.make_view import blind_view, clone_on, ladder_of, usable_traces
from ladderlab.assessments.key_recovery.result import AttackResult, Verdict, failure
from ladderlab.assessments.key_recovery.score import LEAK_LEVEL, Score, best_score, score, true_swaps
from ladderlab.attacks.common import search
from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.attacks.common.view import View
from ladderlab.core.errors import InputError
from ladderlab.firmware.image import Firmware
from ladderlab.rigs import open_rig, stitched_runs, stitching_note
from ladderlab.rigs.base import Rig
from ladderlab.store import Capture

RIG_SETTINGS = ("timing", "noise", "jitter", "samples_per_cycle")


def subject_of(firmware: Firmware | None) -> str:
    if firmware is None:
        return ""
    name = f"{firmware.variant.name}{' with validation' * firmware.validate}"
    return f"{name}, {firmware.target.name}{firmware.toolchain_note}"


def _open_clone(
    attack: Attack, capture: Capture, firmware: Firmware | None, scope: str | None, serial: str | None
) -> Rig:
    if firmware is None:
        raise InputError(
            f"{attack.name} needs a clone that runs the same firmware, and the capture does not say which "
            "that is: name it with --target and --variant"
        )
    settings = {
        name: capture.settings[name] for name in RIG_SETTINGS if capture.settings.get(name) is not None
    }
    scope = scope or ("hardware" if capture.origin == "measured" else "sim")
    if scope == "hardware":
        settings = {
            name: capture.settings[name] for name in ("samples_per_cycle", "gain") if name in capture.settings
        }
    return open_rig(firmware, scope, serial=serial, **settings)


def run_attack(
    attack: Attack,
    capture: Capture,
    *,
    firmware: Firmware | None = None,
    clone: str | None = None,
    serial: str | None = None,
    step_samples: int | None = None,
    traces: int | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> AttackResult:
    """`firmware` stands in for that of a capture that has none. `clone` is the clone's scope."""
    firmware = capture.firmware or firmware
    chosen = usable_traces(capture, attack, ladder_of(capture, firmware), traces)
    progress = progress or (lambda *_: None)
    view = blind_view(capture, attack, chosen, firmware, step_samples, progress)
    with ExitStack() as stack:
        if attack.needs_clone:
            rig = stack.enter_context(_open_clone(attack, capture, firmware, clone, serial))
            view = replace(view, clone=clone_on(rig))
        guess = attack.run(view)

    first_step = None if view.window is None else view.window.start
    if first_step is None and attack.from_first_step:
        first_step = 0
    found = None
    if view.public_key is not None:
        point = None if view.points is None else view.points[0].tobytes()
        found = search.find_key(
            guess, view.ladder, view.public_key, first_step=first_step, point=point, progress=progress
        )

    scored: Score | None = None
    if found is not None:
        # What made the guess doubtful is settled now.
        guess = replace(guess, log_odds=found.log_odds, polarity_known=True, warnings=())
        first_step = found.first_step
        scored = score(found.log_odds, found.bits, 0, either_polarity=False)
        bits = found.bits ^ np.append(False, found.bits[:-1]) if found.are_key_bits else found.bits
    else:
        bits, own = guess.log_odds > 0, view.ladder.variant is not None
        if (truth := true_swaps(capture, int(chosen[0]), view.ladder)) is not None:
            firsts = search.possible_firsts(len(bits), view.ladder, first_step)
            either = not guess.polarity_known
            scored = best_score(guess.log_odds, truth, firsts, either_polarity=either, or_key_bits=not own)
        for step, bit in view.fixed_bits.items():
            if view.window is not None and 0 <= step - view.window.start < len(bits):
                bits[step - view.window.start] = bit

    verdict, reason = _judge(view, guess, found, scored)
    return AttackResult(
        attack.name,
        capture.origin,
        verdict,
        " ".join(filter(None, [reason, stitching_note(capture.settings)])),
        subject_of(firmware),
        stitched=stitched_runs(capture.settings),
        key=None if found is None else found.key,
        swap_bits=search.as_text(bits),
        first_step=first_step,
        confidence=tuple(special.expit(np.abs(guess.log_odds)).tolist()),
        polarity_known=guess.polarity_known,
        bits_right=None if scored is None else scored.share,
        bits_scored=0 if scored is None else scored.scored,
        p_value=None if scored is None else scored.p_value,
        wrong_steps=() if scored is None else scored.wrong,
        gave_up=guess.gave_up,
        traces=guess.traces,
        step_samples=view.steps.length,
        warnings=tuple(guess.warnings),
        _guess=guess,
        _mean_step=view.steps.mean,
    )


def _judge(view: View, guess: Guess, found: search.Found | None, scored: Score | None) -> tuple[Verdict, str]:
    if found is not None:
        fixed = 0 if scored is None else len(scored.wrong)
        reason = "The key matches the public key."
        reason += f" The search corrected {fixed} bit{'s' * (fixed != 1)}." if fixed else ""
        return "key recovered", reason + " The traces show key bits, not swap bits." * found.are_key_bits

    if view.public_key is None:
        no_key = "The capture has no public key to check a key against."
    elif len(view.steps) < view.ladder.steps - search.DEPTH:
        no_key = (
            f"The capture has {len(view.steps)} of the ladder's {view.ladder.steps} steps: too few for a key."
        )
    else:
        no_key = "No key matches the public key."
    if scored is not None:
        right = f"{scored.scored - len(scored.wrong)} of {scored.scored} swap bits are right"
        right += "" if guess.polarity_known else ", up to polarity"
        if scored.p_value < LEAK_LEVEL:
            return "leaks", f"{right}: not by chance (p = {scored.p_value:.0e}). {no_key}"
    if guess.proven:
        return "leaks", f"The samples follow the values predicted from these bits. {no_key}"
    if scored is None:
        outcome = failure(guess) or "The steps fall into two clear groups, which may be the key's. "
        return "inconclusive", f"{outcome}{no_key} Without secret/ the bits cannot be scored."
    return (
        "inconclusive",
        f"{failure(guess)}{right}, which does not rule out guessing (p = {scored.p_value:.2g}). {no_key}",
    )
