"""Learns on the clone where a firmware shows its secrets, and how far that can be trusted.

The runs that find and fit a model never judge it. Fresh ones make its probabilities true, and yet others
measure the information that it gives.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

from ladderlab.attacks.common.view import View
from ladderlab.attacks.common.words import CUTS
from ladderlab.attacks.profiling.budget import FEWEST, Budget
from ladderlab.attacks.profiling.clone import open_clone_of
from ladderlab.attacks.profiling.layout import Layout
from ladderlab.attacks.profiling.learn_bytes import learn_bytes
from ladderlab.attacks.profiling.learn_steps import StepProfile, find_grid, find_masked, learn_steps
from ladderlab.attacks.profiling.runs import LANES, Secret
from ladderlab.attacks.profiling.step_model import StepModel
from ladderlab.attacks.profiling.stretch import Stretch, Subject
from ladderlab.attacks.profiling.trial import Trial
from ladderlab.core.ladder import Ladder

_ONE_SEED_RUNS = 128
"""The steps, and the samples of a masked share, are sought in at most this many runs with one seed."""
_OUT_OF_STEP_COST = 8
"""A run that is out of step takes about this many times as long to simulate and to put in step."""


@dataclass(frozen=True)
class Profile:
    ladder: Ladder
    layout: Layout
    steps: StepProfile | None
    """It is None where no steps were found, or their bits are not known."""
    step_trial: Trial
    stretches: tuple[Stretch, ...]
    runs: int
    """How many runs of the clone it took."""

    @property
    def models(self) -> tuple[StepModel, ...]:
        return self.steps.models if self.steps else ()

    def byte_trial(self, secret: Secret) -> Trial:
        """The trial of a secret's bytes in all stretches, or of the key's words if they tell more."""
        subjects: list[Subject] = [secret, *CUTS] if secret == "key" else [secret]
        trials = (
            reduce(Trial.beside, (each.trials.get(subject, Trial()) for each in self.stretches), Trial())
            for subject in subjects
        )
        return max(trials, key=lambda trial: trial.information)


def learn_profile(view: View) -> Profile:
    budget, length = Budget(view), open_clone_of(view).samples
    one_seed = budget.runs(1 / 2, length, LANES, _ONE_SEED_RUNS, one_seed=True)
    traces = one_seed.record(slice(0, length))
    layout = Layout.learn(one_seed, traces)
    if not layout.is_in_step:
        budget.samples /= _OUT_OF_STEP_COST
        budget.fills_lanes = False
        one_seed, traces = one_seed.first(FEWEST), traces[:FEWEST]
    traces = layout.placed(traces)
    grid = find_grid(layout, one_seed, traces)
    masked = find_masked(grid, one_seed, traces) if grid else []
    del traces
    if grid is None:
        stretch = learn_bytes(budget, "in the run", slice(0, length))
        return Profile(view.ladder, layout, None, Trial(), (stretch,), budget.spent)
    # A set-up that is shorter than a step may have been taken for a part of the first.
    unsure = grid.width // 2 if layout.first_step is None else 0
    before, after = slice(0, min(layout.ladder.start + unsure, length)), slice(layout.ladder.stop, length)
    stretches = (
        [learn_bytes(budget, "before the ladder", before)] if view.window is None and before.stop else []
    )
    steps, trial, among = learn_steps(budget, layout, grid, masked)
    stretches.append(among)
    if view.window is None and after.start < length and layout.is_in_step:
        stretches.append(learn_bytes(budget, "after the ladder", after))
    return Profile(view.ladder, layout, steps, trial, tuple(stretches), budget.spent)
