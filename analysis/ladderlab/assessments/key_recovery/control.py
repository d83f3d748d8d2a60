"""An attack that failed says "nothing found" only beside a run in which it succeeded."""

from __future__ import annotations

from dataclasses import replace

from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.core.errors import InputError
from ladderlab.store import Capture


def check_control(capture: Capture, control: Capture) -> None:
    """Refuse a control that differs from the capture in more than its randomness."""
    if not control.frozen_rng:
        raise InputError(f"the control {control.path} must be captured with --frozen-rng")
    builds = [each.firmware and each.firmware.build_hash for each in (capture, control)]
    same = {
        "firmware": builds[0] is not None and builds[0] == builds[1],
        "rig": (capture.origin, capture.settings) == (control.origin, control.settings),
        "steps": capture.window == control.window,
    }
    if differing := [name for name, equal in same.items() if not equal]:
        raise InputError(f"the control {control.path} must have the capture's {' and '.join(differing)}")


def with_control(result: AttackResult, control: AttackResult) -> AttackResult:
    """`result`, which is inconclusive, judged by the same attack on frozen randomness."""
    if not control.leaks:
        return replace(result, reason=f"{result.reason} The attack fails with the randomness frozen too.")
    if result.bits_right is None:
        return result
    traces = f"{result.traces:,} trace{'s' * (result.traces != 1)}"
    outcome = "recovers the key" if control.key else "finds the leak"
    reason = f"Nothing found in {traces}. {result.reason} With the randomness frozen the attack {outcome}."
    return replace(result, verdict="nothing found", reason=reason)
