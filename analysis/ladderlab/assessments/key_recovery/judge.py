"""Runs an attack blind, searches for the key, and only then looks at the secrets to score it."""

from __future__ import annotations

from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace

import numpy as np

from ladderlab.assessments.assessment import FindControl
from ladderlab.assessments.control import probe_doubt, why_no_frozen_twin
from ladderlab.assessments.dirt import dirt_doubt
from ladderlab.assessments.key_recovery.attempt import (
    Attempt,
    tried_window,
    why_no_key,
    with_key,
    with_mean_evidence,
    without_key,
)
from ladderlab.assessments.key_recovery.blinding import varying_steps
from ladderlab.assessments.key_recovery.further import Allowance, further_traces
from ladderlab.assessments.key_recovery.image_start import image_predictor
from ladderlab.assessments.key_recovery.make_view import blind_view, clone_on, ladder_of, usable_traces
from ladderlab.assessments.key_recovery.pool import Pool
from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.assessments.key_recovery.score import LEAK_LEVEL, Tally, score, scored_answer, true_swaps
from ladderlab.assessments.key_recovery.sightings import sightings_of
from ladderlab.assessments.key_recovery.twins import probe_doubt_by_steps, twin_given, why_no_control
from ladderlab.attacks.common import search
from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.attacks.common.view import Lessons, View
from ladderlab.campaign.run import run_once
from ladderlab.campaign.setup import Setup
from ladderlab.core.arguments import one_of, whole_number
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError
from ladderlab.core.progress import Progress, no_progress
from ladderlab.core.wording import option, sentences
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
    """What an imported capture ran, or the capture's own firmware with its sources."""
    clone: str | None = None
    """The clone's scope. By default it is of the capture's kind."""
    serial: str | None = None
    """Which scope has the clone on it."""
    step_samples: int | None = None
    model: ModelChoice | None = None
    """The power model of a simulated clone, for a capture that has none."""
    allowance: Allowance = field(default_factory=Allowance)
    lessons: Lessons | None = None
    """What each attempt hands on to the next, and to the control. Without it, each starts afresh."""

    def __post_init__(self) -> None:
        if self.step_samples is not None:
            object.__setattr__(self, "step_samples", whole_number("step_samples", self.step_samples, 1))
        if self.clone is not None:
            one_of("clone", self.clone, ("sim", "hardware"))

    def refusal(self, setup: Setup) -> AttackResult | None:
        """The result, if the firmware will not compute on the special point that the attack needs."""
        if self.attack.special_point is None or (why := run_once(setup).refused) is None:
            return None
        reason = f"The firmware refuses the point before it uses the key: {why}."
        return AttackResult(self.attack.name, setup, "refused", reason, setup.image.subject)

    def with_control(self, capture: Capture, control: FindControl, traces: int | None = None) -> AttackResult:
        """Attack a capture. If that fails, try further traces, and then its control."""
        # Only an attack that starts at step 0 knows that its next trace starts at the same column.
        is_placed = bool(self.attack.place_steps and capture.firmware and capture.firmware.own)
        keeps = is_placed or bool(self.attack.from_first_step and capture.window and capture.window.steps)
        judge = replace(self, lessons=Lessons() if keeps else None)
        result = judge.run(capture, traces)
        if not result.leaks:
            result = judge._pooled(result, capture, traces)
        if result.leaks and (firmware := capture.firmware or self.firmware):
            assert result._attempt is not None
            return replace(
                result, _places=tuple(sightings_of(self.attack, capture, firmware, result._attempt))
            )
        if not result.leaks and (twin := control()) is not None:
            result = judge._controlled(result, capture, twin)
        if result.leaks is not None:
            return result
        built = replace(result._setup, firmware=capture.firmware and (self.firmware or capture.firmware))
        return replace(result, no_control=why_no_control(self.attack, built))

    def run(self, capture: Capture, traces: int | None = None, steps: int | None = None) -> AttackResult:
        """Attack at most so many of a capture's traces and steps, once and with no control."""
        firmware = capture.firmware or self.firmware
        view, attempt = self._attempt(capture, self._usable(capture, traces), steps, any_key=True)
        guess, found = attempt.guess, None
        if view.public_key is not None:
            point = None if view.points is None else view.points[0].tobytes()
            found = search.find_key(
                guess,
                view.ladder,
                view.public_key,
                first_step=attempt.first_step,
                point=point,
                progress=self.progress,
            )
        if found is not None:
            # What made the guess doubtful is settled now.
            guess = replace(guess.settled(found.answer, found.log_odds), polarity_known=True, warnings=())
            right = score(found.log_odds, found.bits, 0, either_polarity=False)
            tally = Tally(right.scored - len(right.wrong), right.scored) if right else None
            attempt = replace(attempt, guess=guess, first_step=found.first_step, score=right, tally=tally)
            attempt = replace(attempt, shows_key_bits=view.ladder.indexed and found.are_key_bits)
            bits = np.diff(found.bits, prepend=False) if found.are_key_bits else found.bits
        else:
            bits = guess.log_odds > 0
            if attempt.shows_key_bits:
                bits = np.diff(bits, prepend=False)
            for step, bit in view.fixed_bits.items():
                if view.window is not None and 0 <= step - view.window.start < len(bits):
                    bits[step - view.window.start] = bit

        scored = attempt.score
        failed = found is None and view.public_key is not None
        confidence = search.confidence(guess, view.ladder, attempt.first_step, search_failed=failed)
        finding, reason = with_key(found, scored) if found else without_key([attempt])
        return AttackResult(
            self.attack.name,
            Setup.of(capture),
            finding,
            sentences(reason, stitching_note(capture.settings)),
            "" if firmware is None else firmware.subject,
            key=None if found is None else found.key,
            swap_bits=search.as_text(bits),
            first_step=attempt.first_step,
            confidence=tuple(confidence.tolist()),
            steps_confidence=1.0 if found else view.steps.confidence,
            polarity_known=guess.polarity_known,
            bits_right=None if scored is None else scored.share,
            bits_scored=0 if scored is None else scored.scored,
            p_value=None if scored is None else scored.p_value,
            wrong_steps=() if scored is None else scored.wrong,
            gave_up=bool(guess.gave_up),
            traces=int(guess.traces),
            attempts=1,
            step_samples=view.steps.length,
            warnings=tuple(guess.warnings),
            _attempt=attempt,
            _pool=Pool().plus(attempt.tally),
        )

    def _usable(self, capture: Capture, traces: int | None) -> Indices:
        return usable_traces(
            capture, self.attack, ladder_of(capture, capture.firmware or self.firmware), traces
        )

    def _attempt(
        self, capture: Capture, chosen: Indices, steps: int | None = None, *, any_key: bool = False
    ) -> tuple[View, Attempt]:
        """Run the attack on these traces, and then score its guess. Without `any_key`, the key is random."""
        attack, firmware = self.attack, capture.firmware or self.firmware
        view = blind_view(
            capture, attack, chosen, firmware, self.step_samples, self.progress, self.lessons, steps
        )
        with ExitStack() as stack:
            if attack.needs_clone:
                view = replace(view, clone=clone_on(stack.enter_context(self._open_clone(capture, firmware))))
            if attack.place_steps and firmware and firmware.own:
                predictor = image_predictor(firmware) if attack.predicts_values else None
                view = attack.place_steps(replace(view, predictor=predictor))
            guess = attack.run(view)
            if any_key and attack.from_first_step and not guess.proven:
                guess = _among_rare_keys(attack, view) or guess

        first_step = None if view.window is None else view.window.start
        if first_step is None and attack.from_first_step:
            first_step = 0
        scored = tally = None
        if (truth := true_swaps(capture, int(chosen[0]), view.ladder)) is not None:
            firsts = search.possible_firsts(len(guess.log_odds), view.ladder, first_step)
            is_outside = view.ladder.variant is None and not view.placed
            reads_addresses = view.ladder.indexed and not attack.reads_values
            guess, scored = scored_answer(guess, truth, firsts, or_key_bits=is_outside or reads_addresses)
        if scored is not None:
            tally = scored.tally(varying_steps(firmware, view.ladder), polarity_known=guess.polarity_known)
        is_shortened = view.samples < capture.traces.shape[1]
        no_key = why_no_key(view, is_shortened=is_shortened)
        tried = tried_window(view, guess, is_shortened=is_shortened) if attack.from_first_step else None
        attempt = Attempt(guess, view.steps, int(chosen[0]), first_step, scored, tally, no_key, tried)
        if view.ladder.indexed and scored and scored.p_value < LEAK_LEVEL:
            attempt = replace(attempt, shows_key_bits=scored.of_key_bits)
        return view, attempt

    def _pooled(self, result: AttackResult, capture: Capture, traces: int | None) -> AttackResult:
        """The result of a failed attack, after as many further attempts as it needs and can afford.

        The attempts are tested once, together. Their number does not depend on their scores.
        """
        first, setup = result._attempt, result._setup
        assert first is not None
        # The bits of a key that the user chose need not be random, so a pool cannot count them.
        is_random = setup.inputs.key.drawn or ladder_of(capture, capture.firmware).blinded
        attempts, pool, has_new_keys = [first], result._pool if is_random else Pool(), False
        steps = len(first.guess.log_odds) if self.attack.from_first_step else None
        further = further_traces(self.attack, capture, self._usable(capture, traces), first, self.allowance)
        with closing(further):
            for other, chosen in () if result._pool.is_enough else further:
                _, attempt = self._attempt(
                    other, self._usable(other, None) if chosen is None else chosen, steps
                )
                attempts.append(attempt)
                pool, has_new_keys = pool.plus(attempt.tally), has_new_keys or other is not capture
                if attempt.guess.proven or pool.is_enough:
                    break
        if not pool.scored or (len(attempts) == 1 and pool.p_value >= LEAK_LEVEL):
            return result
        finding, reason = without_key(attempts, pool)
        return replace(
            result,
            _finding=finding,
            _grounds=sentences(reason, stitching_note(capture.settings)),
            bits_right=pool.right / pool.scored,
            bits_scored=pool.scored,
            p_value=pool.p_value,
            traces=sum(int(each.guess.traces) for each in attempts),
            attempts=len(attempts),
            _attempt=with_mean_evidence(attempts) if setup.window and setup.window.steps else first,
            _pool=pool,
            _has_new_keys=has_new_keys,
        )

    def _controlled(self, result: AttackResult, capture: Capture, control: Capture) -> AttackResult:
        """The result beside the same attack on `control`, which gets no more traces than one attempt had."""
        setup, first = result._setup, result._attempt
        assert first is not None
        twin = twin_given(self.attack, setup, Setup.of(control))
        steps = self.allowance.control_steps if self.attack.from_first_step else None
        theirs = self.run(control, int(first.guess.traces), steps)
        assert theirs._attempt is not None
        if twin == "frozen":
            doubt = why_no_frozen_twin(setup) or probe_doubt(setup, capture, control)
        else:
            doubt = None if setup.repeatable else probe_doubt_by_steps(first, theirs._attempt)
        doubt = doubt or dirt_doubt(capture, control, self.progress)
        return replace(result, _control=theirs, _twin=twin, _doubt=doubt)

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


def _among_rare_keys(attack: Attack, view: View) -> Guess | None:
    """The guess of an attack that goes from step to step, if the samples follow one of the rare keys."""
    if view.ladder.variant is None or (ladder := view.ladder.for_rare_keys()) is None:
        return None
    guess = attack.run(replace(view, ladder=ladder, placed=view.steps))
    return guess if guess.proven else None
