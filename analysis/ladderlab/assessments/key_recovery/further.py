"""The traces on which a failed attack is repeated. Each has swap bits that no other attempt had."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass, replace

from ladderlab.assessments.key_recovery.attempt import Attempt
from ladderlab.assessments.key_recovery.blinding import modelled_ladder
from ladderlab.attacks.common.attack import Attack
from ladderlab.campaign.capturing import temporary_capture
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arrays import Indices
from ladderlab.core.window import Window
from ladderlab.store import Capture

_MOST_REPEATS = 40
"""This many are enough for attempts of 12 bits each, which is what `template` gets from a blinded ladder."""


@dataclass(frozen=True)
class Allowance:
    """How much work an attack may do once it has failed."""

    samples: int = 40_000_000
    """The samples in the steps of all further attempts. This allows one more of `hardened` on the AVR."""
    recorder: Workers | None = None
    """Who records further runs on a simulator. Without one, only the capture's own traces are used."""
    control_steps: int | None = None
    """A control that guesses one bit after another stops after this many. None lets it go on to the key."""
    effort: float = 1.0
    """The share of its usual work that a profiled attack may spend on its clone."""


def further_traces(
    attack: Attack, capture: Capture, chosen: Indices, first: Attempt, allowance: Allowance
) -> Generator[tuple[Capture, Indices | None], None, None]:
    """Captures for further attempts, each with the traces to use, or None for all. Close it when done."""
    setup, guessed = Setup.of(capture), len(first.guess.log_odds)
    if first.tally is None or setup.firmware is None or capture.frozen_rng:
        return
    left = min(_MOST_REPEATS, allowance.samples // (guessed * first.steps.length))
    # Under one key, only the traces of a blinded ladder have bits of their own.
    ladder = modelled_ladder(setup.firmware)
    if ladder is not None and ladder.blinded and attack.traces == 1:
        for index in range(first.guess.traces, len(chosen))[:left]:
            left -= 1
            yield capture, chosen[index : index + 1]
    if allowance.recorder is None or not setup.repeatable:
        return
    window, like = setup.window, setup.plan
    if attack.from_first_step and window and window.steps:
        window = Window(0, guessed)
    elif attack.place_steps and window and first.tried and setup.firmware.own:
        # Half a step to spare keeps the last one whole where runs differ in length.
        window = window._replace(stop=min(window.stop, first.tried.stop + first.tried.stop // (2 * guessed)))
    for seed in like.random("further attempts", 0, left):
        plan = Plan(
            like.kind,
            int.from_bytes(seed.tobytes(), "big"),
            None,
            like.chosen.get("point"),
            False,
            like.operation,
        )
        fresh = replace(setup, plan=plan, window=window, samples=None, stored=None)
        with temporary_capture(fresh, replace(allowance.recorder, cluster=None)) as recorded:
            yield recorded, None
