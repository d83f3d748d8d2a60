"""Runs a profiled attack blind, searches for the key, and only then looks at the secrets to rank it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from ladderlab.assessments.assessment import FindControl
from ladderlab.assessments.key_recovery.attempt import Attempt
from ladderlab.assessments.key_recovery.judge import Judge
from ladderlab.assessments.key_recovery.make_view import blind_view
from ladderlab.assessments.key_recovery.ranking.clone import open_clone, window_for
from ladderlab.assessments.key_recovery.ranking.places import secrets_of, sightings_of
from ladderlab.assessments.key_recovery.ranking.ranks import Ranks, Truth, truth_of
from ladderlab.assessments.key_recovery.ranking.result import ProfiledResult
from ladderlab.assessments.key_recovery.ranking.search import find_key
from ladderlab.assessments.key_recovery.ranking.wording import rank_text
from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.assessments.key_recovery.score import LEAK_LEVEL, score
from ladderlab.assessments.key_recovery.twins import why_no_control
from ladderlab.assessments.result import Finding
from ladderlab.attacks.common import search
from ladderlab.attacks.common.attack import Attack
from ladderlab.attacks.profiled import WeighedGuess, guess_from
from ladderlab.attacks.profiling.beliefs import Beliefs
from ladderlab.attacks.profiling.profile import Profile
from ladderlab.attacks.profiling.trial import Trial
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Mask
from ladderlab.core.wording import listed, sentences
from ladderlab.signal.steps import Steps
from ladderlab.store import Capture
from ladderlab.store.stitching import stitching_note

QUICK_EFFORT = 1 / 8
"""A quick profile, and that of a control, record this share of the usual samples."""
_MOST_SCORED = 64
"""The swap bits of this many blinded scalars are scored, which fixes their share to a third of a percent."""
_LOOKS = 11
"""The information is looked at in five ways in the capture and six on the clone, besides the key's bytes."""
_TOO_FAINT = "the clone shows a little, which is too faint to confirm"


@dataclass(frozen=True)
class RankingJudge(Judge):
    """With `lessons`, one profile serves all captures, which must then be recorded alike."""

    def with_control(self, capture: Capture, control: FindControl, traces: int | None = None) -> AttackResult:
        result, firmware = self.run(capture, traces), capture.firmware or self.firmware
        assert firmware is not None
        if result._gap == _TOO_FAINT and self.allowance.effort < 1:
            # The usual profile may settle what a quick one cannot.
            thorough = replace(self, lessons=None, allowance=replace(self.allowance, effort=1))
            result = thorough.run(capture, traces)
        if result.leaks:
            return replace(result, _places=tuple(sightings_of(result._profile, result._setup, firmware)))
        if (twin := control()) is not None:
            effort = min(self.allowance.effort, QUICK_EFFORT)
            judge = replace(self, lessons=None, allowance=replace(self.allowance, effort=effort))
            controlled = judge._controlled(result, capture, twin)
            if controlled.leaks is not None:
                return controlled
            result = replace(
                result, _control=controlled._control, _twin=controlled._twin, _doubt=controlled._doubt
            )
        built = replace(result._setup, firmware=capture.firmware and (self.firmware or capture.firmware))
        return replace(result, no_control=why_no_control(self.attack, built))

    def run(self, capture: Capture, traces: int | None = None, steps: int | None = None) -> ProfiledResult:
        firmware, chosen = capture.firmware or self.firmware, self._usable(capture, traces)
        view = blind_view(
            capture, self.attack, chosen, firmware, self.step_samples, self.progress, self.lessons
        )
        with self._open_clone(capture, firmware) as rig:
            window, is_like_capture = window_for(capture, rig), rig.origin == capture.origin
            view = replace(view, window=window.steps, clone=open_clone(rig, window, self.allowance.effort))
            guess = self.attack.run(view)
        assert isinstance(guess, WeighedGuess)
        assert firmware is not None
        beliefs, profile = guess.beliefs, guess.beliefs.profile
        key = find_key(view, beliefs)
        wider = beliefs.about_any_key(view)
        key = key or (find_key(view, wider) if wider else None)

        truth = truth_of(capture, chosen[: len(beliefs.scalars)], view, key)
        if truth and wider and truth.is_ruled_out_by(beliefs):
            beliefs, guess = wider, guess_from(view, wider)
        ranks = Ranks.of(beliefs, truth) if truth else None
        swaps = (
            None if truth is None or truth.scalars is None else np.diff(truth.scalars, axis=1, prepend=False)
        )
        guessed = _guessed_steps(beliefs)
        scored = (
            None if swaps is None else score(guess.log_odds * guessed, swaps[0], 0, either_polarity=False)
        )
        right = _bits_right(beliefs, truth, guessed)
        in_capture = max(ranks.key_information, ranks.scalar_information or 0) if ranks else 0.0
        finding: Finding | None = "key recovered"
        grounds = "The key matches the public key."
        if key is None:
            finding, grounds = _without_key(profile, in_capture, is_like_capture=is_like_capture)
            grounds = sentences(
                grounds, rank_text(ranks, beliefs, has_public_key=view.public_key is not None)
            )
        trial, flat = profile.step_trial, np.zeros(1, np.float32)
        found = profile.layout.steps or Steps(flat, flat, np.zeros(0, np.intp))
        return ProfiledResult(
            self.attack.name,
            Setup.of(capture),
            finding,
            sentences(grounds, stitching_note(capture.settings)),
            firmware.subject,
            key=key,
            swap_bits=search.as_text(swaps[0] if key and swaps is not None else guess.log_odds > 0),
            first_step=0,
            confidence=tuple(special.expit(np.abs(guess.log_odds)).tolist()),
            bits_right=right.right / right.bits if right.bits else None,
            bits_scored=right.bits,
            p_value=float(2.0 ** -max(in_capture - np.log2(_looks(profile)), 0)) if ranks else None,
            wrong_steps=() if scored is None else scored.wrong,
            traces=len(view),
            attempts=1,
            step_samples=found.length if len(found) else 0,
            perceived_information=trial.information / trial.bits if trial.bits else None,
            clone_bits_right=trial.right / trial.bits if trial.bits else None,
            key_information=max(profile.byte_trial(form).per_run for form in view.ladder.key_forms),
            scalar_information=profile.byte_trial("scalar").per_run,
            capture_information=ranks.step_information / int(guessed.sum())
            if ranks and ranks.step_information is not None and guessed.any()
            else None,
            log2_rank=ranks.key if ranks else None,
            log2_rank_by_bytes=ranks.by_bytes if ranks else None,
            log2_rank_of_scalar=ranks.scalar if ranks and beliefs.is_blinded else None,
            log2_candidates=beliefs.candidates,
            shares=next((model.how_found for model in profile.models if model.shares), None),
            clone_runs=profile.runs,
            _attempt=Attempt(guess, found, int(chosen[0]), 0, scored, None, ""),
            _profile=profile,
            _gap=_gap(profile, is_scored=ranks is not None or is_like_capture, leaks=finding is not None),
        )


def judge_of(attack: Attack, *arguments: Any, **keywords: Any) -> Judge:
    """The kind of `Judge` that this attack needs."""
    return (RankingJudge if attack.ranks else Judge)(attack, *arguments, **keywords)


def _guessed_steps(beliefs: Beliefs) -> Mask:
    prior, steps = beliefs.scalar_prior, beliefs.profile.steps
    return steps.guessed(prior) if prior and steps else np.zeros(1, np.bool_)


def _bits_right(beliefs: Beliefs, truth: Truth | None, guessed: Mask) -> Trial:
    """How all the evidence about each of the first scalars does on its swap bits."""
    if truth is None or truth.scalars is None or not guessed.any():
        return Trial()
    scalars = truth.scalars[:_MOST_SCORED]
    return Trial.of(map(beliefs.scalar, range(len(scalars))), scalars, guessed)


def _looks(profile: Profile) -> int:
    return _LOOKS + 2 * len(profile.ladder.key_forms)


def _without_key(profile: Profile, in_capture: float, *, is_like_capture: bool) -> tuple[Finding | None, str]:
    """A clone of the capture's own kind has its firmware and its rig, so what that shows is a leak."""
    steps, shown = profile.step_trial, []
    # Samples that owe nothing to a secret make it 2^n times as likely at most once in 2^n times (Markov).
    leak_bits = np.log2(_looks(profile) / LEAK_LEVEL)
    if steps.information > leak_bits:
        per_bit, right = steps.information / steps.bits, steps.right / steps.bits
        shown.append(f"{per_bit:.2g} bits of each swap bit ({right:.1%} right)")
    for secret, name in secrets_of(profile).items():
        if (trial := profile.byte_trial(secret)).information > leak_bits:
            shown.append(f"{trial.per_run:.3g} bits of {name} by its bytes")
    on_clone = f"On the clone, one trace tells {listed(shown)}." if shown else None
    if in_capture > leak_bits:
        return "leaks", sentences("The samples tell of the secret, but gave no key.", on_clone)
    if shown and is_like_capture:
        return "leaks", sentences(on_clone, "No key was found.")
    return None, sentences("The samples told nothing of the secret.", on_clone)


def _gap(profile: Profile, *, is_scored: bool, leaks: bool) -> str | None:
    if profile.steps is None:
        return "its steps, or the bits that they handle, could not be found"
    if any(model.shows_share and not model.shares for model in profile.models):
        return "one share of the steps' bits shows, and the others were not found"
    if not is_scored:
        return "its bits cannot be scored"
    # A clone of another kind may leak elsewhere than the capture does, and the attack then looks there.
    is_shown = any(model.parts for model in profile.models) or any(each.models for each in profile.stretches)
    return _TOO_FAINT if is_shown and not leaks else None
