"""One run of an attack: its guess, its score, and the sentences that say how it went."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ladderlab.assessments.key_recovery.pool import Pool
from ladderlab.assessments.key_recovery.score import LEAK_LEVEL, Score, Tally
from ladderlab.assessments.result import Finding
from ladderlab.attacks.common import search
from ladderlab.attacks.common.attack import PATIENCE, Guess
from ladderlab.attacks.common.view import View
from ladderlab.core.window import Window
from ladderlab.core.wording import counted, sentences
from ladderlab.signal.steps import Steps


@dataclass(frozen=True)
class Attempt:
    """It holds no samples but those of the average step."""

    guess: Guess
    steps: Steps
    trace: int
    """The trace of the capture in which `steps` lie."""
    first_step: int | None
    score: Score | None
    tally: Tally | None
    no_key: str
    """Why it gives no key, if it gives none."""
    tried: Window | None = None
    """The part of the window that it reached, if it guesses one bit after another and ended early."""
    shows_key_bits: bool = False
    """Whether its guess has proved to be of the bits by which one of our ladders picks its addresses."""

    @property
    def bit(self) -> str:
        return "key bit" if self.shows_key_bits else "swap bit"


def with_mean_evidence(attempts: list[Attempt]) -> Attempt:
    """The first attempt, with the evidence of all. A weak leak stands out only there."""
    first = attempts[0]
    shown = [each.guess.evidence for each in attempts]
    alike = np.array([each for each in shown if each is not None and len(each) == first.steps.length])
    if not len(alike):
        return first
    mean = np.where(np.isnan(alike).all(axis=0), np.nan, np.nan_to_num(alike).mean(axis=0))
    return replace(first, guess=replace(first.guess, evidence=mean))


def tried_window(view: View, guess: Guess, *, is_shortened: bool) -> Window | None:
    """`Attempt.tried` of an attack that goes from step 0 on."""
    count = len(guess.log_odds)
    if view.cycles is None:
        return Window(0, count) if is_shortened or count < len(view.steps) else None
    if count >= view.ladder.steps:
        return None
    end = min(int(view.steps.starts[count - 1]) + view.steps.length, view.samples)
    return Window(view.cycles.start, view.cycles.start + end * len(view.cycles) // view.samples, "cycles")


def why_no_key(view: View, *, is_shortened: bool) -> str:
    if view.public_key is None:
        return "The capture has no public key to check a key against."
    if len(view.steps) < view.ladder.steps - search.DEPTH:
        has = "The attack was given" if is_shortened else "The capture has"
        return f"{has} {len(view.steps)} of the ladder's {view.ladder.steps} steps: too few for a key."
    return "No key matches the public key."


def with_key(found: search.Found, scored: Score | None) -> tuple[Finding, str]:
    return "key recovered", sentences(
        "The key matches the public key.",
        f"The search corrected {counted(len(scored.wrong), 'bit')}." if scored and scored.wrong else None,
        "The traces show key bits, not swap bits." if found.are_key_bits else None,
    )


def without_key(attempts: list[Attempt], pool: Pool | None = None) -> tuple[Finding | None, str]:
    """The finding and its grounds. Without a `pool`, they come from the score of the first attempt."""
    guess, scored, no_key = attempts[0].guess, attempts[0].score, attempts[0].no_key
    right, p_value = None, 1.0
    if pool is not None:
        right = f"{pool.right} of {pool.scored} swap bits are right in {counted(len(attempts), 'attempt')}"
        p_value = pool.p_value
    elif scored is not None:
        right, p_value = (
            f"{scored.scored - len(scored.wrong)} of {scored.scored} {attempts[0].bit}s are right",
            scored.p_value,
        )
    if right and not all(each.guess.polarity_known for each in attempts):
        right += ", up to polarity"
    if p_value < LEAK_LEVEL:
        return "leaks", f"{right}: not by chance (p = {p_value:.0e}). {no_key}"
    if any(each.guess.proven for each in attempts):
        return "leaks", f"The samples follow the values predicted from these bits. {no_key}"
    ending = None
    if guess.gave_up:
        ending = f"Gave up after {PATIENCE} steps at chance."
    elif guess.at_chance:
        ending = "Nothing in the samples stood out from chance."
    if right is None:
        ending = ending or "The steps fall into two clear groups, which may be the key's."
        unscored = "Without secret/ the bits cannot be scored."
        return None, sentences(ending, no_key, unscored if guess.log_odds.any() else "It guessed no bit.")
    return None, sentences(ending, f"{right}, which does not rule out guessing (p = {p_value:.2g}).", no_key)
