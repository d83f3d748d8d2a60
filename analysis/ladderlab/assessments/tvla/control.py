"""The control behind every "no leak": the same test, firmware and rig, with the randomness held constant.

It gets no more traces than the test that it vouches for, so it also shows that those were enough to find
the leak that the randomness should hide.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from shlex import join as command_line
from typing import Any

import numpy as np

from ladderlab.assessments.tvla.sources import Source
from ladderlab.assessments.tvla.sums import Outcome, RunningSums
from ladderlab.campaign.cluster import Cluster
from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.firmware.image import Firmware
from ladderlab.store import Capture

# Mean traces of one program on one live probe correlate at nearly 1, and those of a dead probe at 0.
_ALIKE = 0.5


@dataclass(frozen=True)
class Conditions:
    """What a set of traces was taken under. An import may know nothing but its samples."""

    origin: str
    samples: int
    firmware: Firmware | None
    settings: dict[str, Any]
    window: Window | None
    inputs: str | None
    frozen_rng: bool

    @classmethod
    def of(cls, capture: Capture) -> Conditions:
        window = capture.window and Window(*capture.window)
        return cls(
            capture.origin,
            capture.traces.shape[1],
            capture.firmware,
            capture.settings,
            window,
            capture.inputs_kind,
            capture.frozen_rng,
        )

    def shared_with_control(self) -> dict[str, Any]:
        """By the name that a message gives it."""
        return {
            "origin": self.origin,
            "firmware": self.firmware and self.firmware.identity,
            "--inputs": self.inputs,
            f"--{self.window.unit if self.window else 'steps'}": self.window
            and f"{self.window.start}:{self.window.stop}",
            # An import's settings tell of its file, not of a rig.
            "rig settings": None if self.origin == "imported" else self.settings,
            "trace length": self.samples,
        }

    def why_no_control(self) -> str | None:
        """Why freezing the randomness would give the same test again, if it would."""
        if self.frozen_rng:
            return "its randomness was frozen, so it should have leaked"
        if self.firmware is not None and self.firmware.own and not self.firmware.variant.randomized:
            return (
                "there is no control without --rng-function, and code with no randomness should have leaked"
            )
        if self.firmware is not None and not self.firmware.variant.randomized:
            return "the firmware has no randomness to freeze, so it should have leaked"
        return None

    def how_to_get_control(self) -> str:
        if self.origin == "imported" or self.firmware is None or self.window is None:
            return "give traces of the same set-up with its randomness held constant as --control DIR"
        words = ["cw", "capture", *self.firmware.flags, "--inputs", str(self.inputs), "--frozen-rng"]
        words += [f"--{self.window.unit}", f"{self.window.start}:{self.window.stop}"]
        for name in ("gain", "samples_per_cycle"):
            if self.origin == "measured" and name in self.settings:
                words += ["--" + name.replace("_", "-"), str(self.settings[name])]
        return f"record one on the same rig with `{command_line(words)}`, and give it as --control DIR"


def check_control(control: Capture, conditions: Conditions) -> None:
    """Refuse a capture that cannot vouch for traces taken under `conditions`."""
    theirs = Conditions.of(control)
    wanted, found = conditions.shared_with_control(), theirs.shared_with_control()
    for name, value in wanted.items():
        # Only a window in the other unit goes by another name.
        its = found.get(name, theirs.window and "not set")
        if its != value and None not in (its, value):
            raise InputError(f"{control.path} cannot be the control: its {name} is {its}, not {value}")
    if theirs.origin != "imported" and not theirs.frozen_rng:
        raise InputError(f"{control.path} cannot be the control: it was not captured with --frozen-rng")


def look_alike(capture: Capture, control: Capture) -> bool:
    """Whether two measured captures show the same program. A probe may have died between them."""
    means = [each.traces[:64, :100_000].mean(axis=0) for each in (capture, control)]
    return all(mean.std() > 0 for mean in means) and bool(np.corrcoef(*means)[0, 1] > _ALIKE)


def run_control(
    source: Source,
    total: int,
    orders: list[int],
    jobs: int,
    cluster: Cluster | None,
    progress: Callable[[str, int, int], None],
) -> dict[int, Outcome]:
    """The control's outcome at each of `orders`, taken as soon as it fires there."""
    tally = RunningSums(source.samples, max(orders), jobs)
    outcomes: dict[int, Outcome] = {}
    for done in tally.advance(source, total, cluster):
        progress("Control", done, total)
        outcomes |= {
            order: tally.outcome(order)
            for order in orders
            if order not in outcomes and tally.has_fired(order)
        }
        if len(outcomes) == len(orders):
            break
    return {order: outcomes.get(order) or tally.outcome(order) for order in orders}
