"""Each attack as an assessment."""

from dataclasses import replace

from ladderlab.assessments.assessment import Excuse, FindControl, TraceAssessment
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.key_recovery.judge import Judge
from ladderlab.assessments.key_recovery.make_view import ladder_of, wanted_options
from ladderlab.assessments.result import Result
from ladderlab.attacks import attack_names, load_attack
from ladderlab.attacks.common.attack import PATIENCE, Attack
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.plotting import Drawable
from ladderlab.core.wording import command, sentences
from ladderlab.store import Capture


class KeyRecovery(TraceAssessment):
    group = "Attacks"

    def __init__(self, attack: Attack) -> None:
        self.name, self.title, self.rank = attack.name, attack.title or attack.name.capitalize(), attack.rank
        self._attack = attack

    def why_not(self, base: Setup) -> Excuse | None:
        if base.image.ladder is None:
            return Excuse("no ladder", f"{base.image.operation.title} has no ladder to attack")
        if base.image.own and not self._attack.on_outside_code:
            return Excuse("needs our ladder", f"a report does not run {self.name} on outside code")
        return None

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        attack = self._attack
        options = wanted_options(attack, base.image.ladder) | {
            "traces": min(attack.traces, effort.cpa_traces)
        }
        if not base.image.own:
            options["steps"] = effort.guessed_steps if attack.from_first_step else effort.sorted_steps
        return base.changed(**options)

    def capture_name(self, setup: Setup) -> str:
        if self._attack.traces > 1 or self._attack.special_point or setup.window is None:
            return self.name
        # The attacks on one ordinary trace share it.
        return "trace-all" if setup.spans_ladder else f"trace-{setup.window.start}-{setup.window.stop}"

    def merit(self, capture: Capture) -> tuple[int, ...] | None:
        attack, points, steps = self._attack, capture.points, capture.window and capture.window.steps
        if not len(capture) or (
            steps and (len(steps) < PATIENCE or (attack.from_first_step and steps.start))
        ):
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
        return setup.command(f"attack {self.name}")

    def refusal(self, setup: Setup) -> Result | None:
        refused = Judge(self._attack).refusal(setup)
        return replace(refused._result, command=self.command(setup)) if refused else None

    def run_on(self, capture: Capture, control: FindControl, workers: Workers) -> Result:
        found = Judge(self._attack, workers.progress).with_control(capture, control)
        result, frozen, window = found._result, found._control, capture.window
        details = []
        if found.key is not None:
            details.append(f"from {result.effort}")
        elif found.leaks and found.bits_right is not None:
            details.append(f"{found.bits_scored - len(found.wrong_steps)} of {found.bits_scored} bits")
        elif frozen is not None and not frozen.leaks:
            details.append("its control fails too")
        if capture.firmware and window and window.unit == "steps" and not result.setup.spans_ladder:
            details.append(str(window))
        plots: list[tuple[str, Drawable]] = [("The attack", found)]
        if frozen is not None:
            plots.append(("Its control, with the randomness frozen", frozen))
        used = control() if frozen else None
        return replace(
            result,
            reason=sentences(found.reason, *(f"Warning: {each.rstrip('.')}." for each in found.warnings)),
            detail=", ".join(details),
            plots=plots,
            command=command(f"attack {self.name}", capture.path, control=used.path if used else None),
        )


ASSESSMENTS = [KeyRecovery(load_attack(name)) for name in attack_names()]
