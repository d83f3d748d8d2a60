"""Attacks the capture that a user names, or one that is recorded for the purpose."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from ladderlab.assessments.assessment import recorded
from ladderlab.assessments.control import check_control
from ladderlab.assessments.key_recovery.judge import Judge
from ladderlab.assessments.key_recovery.make_view import require_fit, wanted_options
from ladderlab.assessments.key_recovery.one_run import in_one_run
from ladderlab.assessments.key_recovery.outside_window import whole_key_of
from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.assessments.key_recovery.twins import twin_given, wanted_twin
from ladderlab.attacks.common.attack import Attack
from ladderlab.campaign.choose import SHORTCUTS, choose_firmware, named_firmware
from ladderlab.campaign.cluster import scope_for
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import open_workers
from ladderlab.core.arguments import given, refuse, whole_number
from ladderlab.core.errors import InputError
from ladderlab.core.window import WINDOW_KEYWORDS
from ladderlab.core.wording import option
from ladderlab.store import Capture


def setup_for(attack: Attack, options: Mapping[str, Any]) -> Setup:
    """The conditions that suit `attack`, as far as the keywords of `ladderlab.capture` leave them open."""
    scope = scope_for(options.get("cluster"), options.get("scope", "auto"))
    firmware = choose_firmware({**options, "scope": scope})
    asked = {name: value for name, value in given(options).items() if name not in SHORTCUTS}
    wanted = wanted_options(attack, firmware.ladder)
    if "slice" in asked and attack.ranks:
        wanted |= {"steps": "all", "cycles": None}
    if asked.keys() & WINDOW_KEYWORDS:
        wanted |= {"steps": None, "cycles": None}
    setup = Setup.choose(wanted | asked | {"firmware": firmware, "scope": scope})
    require_fit(attack, setup.window)
    if attack.takes_slices and not asked.keys() & {*WINDOW_KEYWORDS, "slice"}:
        setup = in_one_run(setup)
    if attack.place_steps and firmware.own and not asked.keys() & {"cycles", "during"}:
        return setup.changed(cycles=whole_key_of(setup))
    return setup


def assess(
    judge: Judge,
    capture: Capture | None,
    control: Capture | None,
    options: Mapping[str, Any],
    recording: Mapping[str, Any],
) -> AttackResult:
    """`options` has the firmware's keywords and `traces`. `recording` has those for recording a capture."""
    traces = None if options["traces"] is None else whole_number("traces", options["traces"], 1)
    judge = replace(judge, serial=recording.get("serial"))
    if capture is None:
        refuse({"control": control}, "goes with a capture: without one, the control is recorded too")
        setup = setup_for(judge.attack, {**options, **recording})
        with ExitStack() as stack:
            workers = stack.enter_context(
                open_workers(recording.get("jobs"), recording.get("cluster"), judge.progress)
            )
            # A user who names the number of traces gets no more than those.
            allowance = replace(judge.allowance, recorder=workers if traces is None else None)
            judge, twin = (
                replace(judge, firmware=setup.image, allowance=allowance),
                wanted_twin(judge.attack, setup),
            )
            return judge.refusal(setup) or judge.with_control(*recorded(setup, workers, stack, twin))
    require_fit(judge.attack, capture.window)
    # A serial number names the clone's scope. A clone can be given a model where the capture has none.
    of_clone = ["serial"]
    if judge.attack.needs_clone and capture.model is None:
        of_clone.append("model")
        judge = replace(judge, model=recording.get("model"))
    if changes := [option(name) for name in recording if name not in of_clone]:
        raise InputError(f"{', '.join(changes)} cannot change a capture that is already recorded")
    firmware = choose_firmware(options) if named_firmware(options) else None
    if firmware and capture.firmware and firmware.build_hash != capture.firmware.build_hash:
        raise InputError(f"the capture has its own firmware ({capture.firmware.subject}): name no other")
    if control is not None:
        tested = Setup.of(capture)
        check_control(tested, control, capture, twin_given(judge.attack, tested, Setup.of(control)))
    return replace(judge, firmware=firmware).with_control(capture, lambda: control, traces)
