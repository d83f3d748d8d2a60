"""Runs an attack blind, searches for the key, and only then looks at the secrets to score it."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ladderlab.assessments.assessment import FindControl
from ladderlab.assessments.control import probe_doubt, why_no_frozen_twin
from ladderlab.assessments.dirt import dirt_doubt
from ladderlab.assessments.key_recovery.drawing import AttackPicture
from ladderlab.assessments.key_recovery.make_view import blind_view, clone_on, ladder_of, usable_traces
from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.assessments.key_recovery.score import LEAK_LEVEL, Score, best_score, score, true_swaps
from ladderlab.assessments.result import Finding
from ladderlab.attacks.common import search
from ladderlab.attacks.common.attack import PATIENCE, Attack, Guess
from ladderlab.attacks.common.view import View
from ladderlab.campaign.run import run_once
from ladderlab.campaign.setup import Setup
from ladderlab.core.arguments import one_of, whole_number
from ladderlab.core.errors import InputError
from ladderlab.core.progress import Progress, no_progress
from ladderlab.core.wording import counted, option, sentences
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Rig
from ladderlab.rigs.settings import RigSettings
from ladderlab.rigs.sim.models import ModelChoice
from ladderlab.store import Capture
from ladderlab.store.kept_model import unnamed_model
from ladderlab.store.stitching import stitching_note


@dataclass(frozen=True)
class Judge:
    """An attack, and how it is to be run."""

    attack: Attack
    progress: Progress = no_progress
    firmware: Firmware | None = None
    """What an imported capture ran."""
    clone: str | None = None
    """The clone's scope. By default it is of the capture's kind."""
    serial: str | None = None
    """Which scope has the clone on it."""
    step_samples: int | None = None
    model: ModelChoice | None = None
    """The power model of a simulated clone, for a capture that has none."""

    def __post_init__(self) -> None:
        if self.step_samples is not None:
            whole_number("step_samples", self.step_samples, 1)
        if self.clone is not None:
            one_of("clone", self.clone, ("sim", "hardware"))

    def refusal(self, setup: Setup) -> AttackResult | None:
        """The result, if the firmware will not compute on the special point that the attack needs."""
        if self.attack.special_point is None or (why := run_once(setup).refused) is None:
            return None
        reason = f"The firmware refuses the point before it uses the key: {why}."
        return AttackResult(self.attack.name, setup, "refused", reason, setup.image.subject)

    def with_control(self, capture: Capture, control: FindControl, traces: int | None = None) -> AttackResult:
        """Attack a capture. If that finds nothing, attack its control too, with no more traces."""
        result = self.run(capture, traces)
        if result.leaks or (frozen := control()) is None:
            return result
        doubt = why_no_frozen_twin(result._setup) or probe_doubt(result._setup, capture, frozen)
        doubt = doubt or dirt_doubt(capture, frozen, self.progress)
        return replace(result, _control=self.run(frozen, result.traces), _doubt=doubt)

    def run(self, capture: Capture, traces: int | None = None) -> AttackResult:
        """Attack at most so many of a capture's traces, with no control."""
        attack, firmware = self.attack, capture.firmware or self.firmware
        chosen = usable_traces(capture, attack, ladder_of(capture, firmware), traces)
        view = blind_view(capture, attack, chosen, firmware, self.step_samples, self.progress)
        with ExitStack() as stack:
            if attack.needs_clone:
                view = replace(view, clone=clone_on(stack.enter_context(self._open_clone(capture, firmware))))
            guess = attack.run(view)

        first_step = None if view.window is None else view.window.start
        if first_step is None and attack.from_first_step:
            first_step = 0
        found = None
        if view.public_key is not None:
            point = None if view.points is None else view.points[0].tobytes()
            found = search.find_key(
                guess,
                view.ladder,
                view.public_key,
                first_step=first_step,
                point=point,
                progress=self.progress,
            )

        scored: Score | None = None
        if found is not None:
            # What made the guess doubtful is settled now.
            guess = replace(guess, log_odds=found.log_odds, polarity_known=True, warnings=())
            first_step = found.first_step
            scored = score(found.log_odds, found.bits, 0, either_polarity=False)
            bits = found.bits ^ np.append(False, found.bits[:-1]) if found.are_key_bits else found.bits
        else:
            bits = guess.log_odds > 0
            if (truth := true_swaps(capture, int(chosen[0]), view.ladder)) is not None:
                firsts = search.possible_firsts(len(bits), view.ladder, first_step)
                either, is_outside = not guess.polarity_known, view.ladder.variant is None
                scored = best_score(
                    guess.log_odds, truth, firsts, either_polarity=either, or_key_bits=is_outside
                )
            for step, bit in view.fixed_bits.items():
                if view.window is not None and 0 <= step - view.window.start < len(bits):
                    bits[step - view.window.start] = bit

        finding, reason = _recovered(found, scored) if found else _without_key(view, guess, scored)
        return AttackResult(
            attack.name,
            Setup.of(capture),
            finding,
            sentences(reason, stitching_note(capture.settings)),
            "" if firmware is None else firmware.subject,
            key=None if found is None else found.key,
            swap_bits=search.as_text(bits),
            first_step=first_step,
            confidence=tuple(special.expit(np.abs(guess.log_odds)).tolist()),
            polarity_known=guess.polarity_known,
            bits_right=None if scored is None else scored.share,
            bits_scored=0 if scored is None else scored.scored,
            p_value=None if scored is None else scored.p_value,
            wrong_steps=() if scored is None else scored.wrong,
            gave_up=bool(guess.gave_up),
            traces=int(guess.traces),
            step_samples=view.steps.length,
            warnings=tuple(guess.warnings),
            _picture=AttackPicture(guess, view.steps.mean, first_step, scored),
        )

    def _open_clone(self, capture: Capture, firmware: Firmware | None) -> Rig:
        if firmware is None:
            raise InputError(
                f"{self.attack.name} needs a clone that runs the same firmware, and the capture does not say "
                f"which that is: name it with {option('target')} and {option('variant')}"
            )
        like = RigSettings.recorded(capture.origin, capture.settings, capture.model) or RigSettings(
            **RigSettings.among({**capture.settings, "model": capture.model})
        )
        moved = like.moved_to("hardware" if (self.clone or like.scope) == "hardware" else "sim")
        serial = None if self.clone == "sim" else self.serial
        model = moved.model or self.model
        if model is None and moved.scope == "sim":
            model = unnamed_model(capture.settings.get("source_origin"))
        options = moved.options() | {"serial": serial, "model": model}
        return RigSettings.choose(options, firmware).open(firmware)


def _recovered(found: search.Found, scored: Score | None) -> tuple[Finding, str]:
    return "key recovered", sentences(
        "The key matches the public key.",
        f"The search corrected {counted(len(scored.wrong), 'bit')}." if scored and scored.wrong else None,
        "The traces show key bits, not swap bits." if found.are_key_bits else None,
    )


def _without_key(view: View, guess: Guess, scored: Score | None) -> tuple[Finding | None, str]:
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
    ending = None
    if guess.gave_up:
        ending = f"Gave up after {PATIENCE} steps at chance."
    elif guess.at_chance:
        ending = "Nothing in the samples stood out from chance."
    if scored is None:
        ending = ending or "The steps fall into two clear groups, which may be the key's."
        return None, f"{ending} {no_key} Without secret/ the bits cannot be scored."
    return None, sentences(
        ending, f"{right}, which does not rule out guessing (p = {scored.p_value:.2g}).", no_key
    )
