"""Each attack as an assessment."""

from dataclasses import replace

from ladderlab.assessments.assessment import Excuse, FindControl, TraceAssessment
from ladderlab.assessments.control import Twin
from ladderlab.assessments.effort import Effort, effort_for
from ladderlab.assessments.key_recovery.further import Allowance
from ladderlab.assessments.key_recovery.judge import Judge
from ladderlab.assessments.key_recovery.make_view import ladder_of, wanted_options, why_not_on
from ladderlab.assessments.key_recovery.outside_window import first_steps_of
from ladderlab.assessments.key_recovery.ranking.judge import QUICK_EFFORT, judge_of
from ladderlab.assessments.key_recovery.ranking.result import ProfiledResult
from ladderlab.assessments.key_recovery.ranking.wording import BROKEN
from ladderlab.assessments.key_recovery.twins import twin_given, wanted_twin
from ladderlab.assessments.result import Result
from ladderlab.attacks import attack_names, load_attack
from ladderlab.attacks.common.attack import PATIENCE, Attack
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.plotting import Drawable
from ladderlab.core.wording import command, sentences
from ladderlab.firmware.image import Firmware
from ladderlab.store import Capture

_FURTHER_SAMPLES = 5_000_000
"""On the Cortex-M4, this reaches the pool's aim on each of our variants. A quick check repeats no attack."""
_FULL_TRACES = 20_000
"""A user who asks for t-tests of fewer traces than this gets fewer further attempts too, in proportion."""
_CONTROL_STEPS = PATIENCE + 8
"""A control has fired once it gets past the step at which the attack gives up."""


class KeyRecovery(TraceAssessment):
    group = "Attacks"

    def __init__(self, attack: Attack, effort: Effort | None = None, built: Firmware | None = None) -> None:
        """Without an `effort`, `run_on` keeps to the traces that it is given. `built` has the sources."""
        self.name, self.title, self.rank = attack.name, attack.title or attack.name.capitalize(), attack.rank
        self.needs_static_key = attack.traces > 1
        self._attack, self._effort, self._built = attack, effort, built

    def recording(self, setup: Setup, effort: Effort) -> "KeyRecovery":
        return KeyRecovery(self._attack, effort, setup.image)

    def twin(self, setup: Setup) -> Twin:
        return wanted_twin(self._attack, setup)

    def twin_given(self, setup: Setup, control: Setup) -> Twin:
        return twin_given(self._attack, setup, control)

    def run(self, setup: Setup, workers: Workers) -> Result:
        effort = self._effort or effort_for(setup, quick=False, traces=None)
        return TraceAssessment.run(self.recording(setup, effort), setup, workers)

    def why_not(self, base: Setup) -> Excuse | None:
        if base.image.ladder is None:
            return Excuse("no ladder", f"it does not apply, since {base.image.function} is no key agreement")
        if why := why_not_on(self._attack, base.image.ladder):
            return Excuse("no such point", why)
        if base.image.own and not self._attack.on_outside_code:
            return Excuse("needs our ladder", f"a report does not run {self.name} on outside code")
        return None

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        attack = self._attack
        options = wanted_options(attack, base.image.ladder) | {
            "traces": min(attack.traces, effort.cpa_traces)
        }
        if attack.ranks and not (base.repeatable or base.image.own):
            # A board stitches a whole run from dozens of shots, and the clone needs hundreds of runs.
            options |= {"steps": effort.guessed_steps, "cycles": None}
        elif not (base.image.own or attack.ranks):
            options["steps"] = effort.guessed_steps if attack.from_first_step else effort.sorted_steps
        elif attack.place_steps:
            options |= {"steps": None, "cycles": first_steps_of(base)}
        return base.changed(**options)

    def capture_name(self, setup: Setup) -> str:
        if self._attack.traces > 1 or self._attack.special_point or self._attack.ranks or not setup.window:
            return self.name
        # The attacks on one ordinary trace share it.
        return "trace-all" if setup.spans_ladder else f"trace-{setup.window.start}-{setup.window.stop}"

    def merit(self, capture: Capture) -> tuple[int, ...] | None:
        attack, points, steps = self._attack, capture.points, capture.window and capture.window.steps
        if not len(capture) or (
            steps and (len(steps) < PATIENCE or (attack.from_first_step and steps.start))
        ):
            return None
        if capture.window and capture.window.slice and not attack.takes_slices:
            return None
        if attack.place_steps and capture.window and capture.window.start:
            return None
        if points is None:
            suits = not attack.needs_points and attack.special_point is None
        else:
            kind = ladder_of(capture, capture.firmware).kind_of_point(points[0].tobytes())
            suits = kind == attack.special_point and not (attack.traces > 1 and (points == points[0]).all())
        return (
            (capture.traces.shape[1], capture.inputs_kind == attack.inputs, len(capture)) if suits else None
        )

    def command(self, setup: Setup) -> str:
        # The command repeats a failed attack only if it is not told how many traces to take.
        is_usual = setup.traces == self._attack.traces
        return setup.command(f"attack {self.name}", traces=None if is_usual else setup.traces)

    def refusal(self, setup: Setup) -> Result | None:
        if (refused := Judge(self._attack).refusal(setup)) is None:
            return None
        return replace(refused._result, reason=refused.reason, command=self.command(setup))

    def run_on(self, capture: Capture, control: FindControl, workers: Workers) -> Result:
        judge = judge_of(self._attack, workers.progress, self._built, allowance=self._allowance(workers))
        found = judge.with_control(capture, control)
        result, twin, window = found._result, found._control, capture.window
        details, rank = [], found.log2_rank if isinstance(found, ProfiledResult) else None
        if found.key is not None:
            details.append(f"from {result.effort}")
        elif found.leaks and rank is not None:
            details.append(f"rank 2^{rank:.0f}")
        elif found.leaks and found.bits_right is not None:
            details.append(f"{round(found.bits_right * found.bits_scored)} of {found.bits_scored} bits")
        elif twin is not None and not twin.leaks:
            details.append("its control fails too")
        if found.key is None and found._attempt and found._attempt.tried:
            details.append(f"steps 0:{len(found.swap_bits)}")
        elif capture.firmware and window and window.unit == "steps" and not result.setup.spans_ladder:
            details.append(str(window))
        plots: list[tuple[str, Drawable]] = [("The attack", found)]
        if twin is not None:
            plots.append((f"Its control, {found._on_twin}", twin))
        used = control() if twin else None
        return replace(
            result,
            reason=sentences(found.reason, *(f"Warning: {each.rstrip('.')}." for each in found.warnings)),
            detail=", ".join(details),
            plots=plots,
            key_in_reach=rank is not None and rank < BROKEN,
            command=command(f"attack {self.name}", capture.path, control=used.path if used else None),
        )

    def _allowance(self, workers: Workers) -> Allowance:
        effort = self._effort
        if effort is None:
            return Allowance(_FURTHER_SAMPLES, None, _CONTROL_STEPS)
        samples = 0 if effort.quick else _FURTHER_SAMPLES
        if effort.traces is not None:
            samples = min(samples, samples * effort.traces // _FULL_TRACES)
        return Allowance(samples, workers, _CONTROL_STEPS, max(samples / _FURTHER_SAMPLES, QUICK_EFFORT))


ASSESSMENTS = [KeyRecovery(load_attack(name)) for name in attack_names()]
