"""How much of each assessment a report does. Every row of one target gets the same."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from ladderlab.campaign.setup import Setup
from ladderlab.core.arguments import whole_number

MAX_TRACES = 2**32 - 1
"""The engine's sums are exact up to this many traces."""

_WHOLE_RUN_CYCLES = 50_000_000_000
"""A t-test of the whole run simulates at most this many cycles, which takes some minutes of one core."""
_OUT_OF_STEP_COST = 10
"""Runs that are out of step are simulated one by one and then lined up, which is about this much slower."""
_FEWEST_TRACES = 300
"""Order 2 needs a hundred traces in each group, and the groups are drawn at random."""


@dataclass(frozen=True)
class Effort:
    tvla_traces: int
    tvla_steps: str
    guessed_steps: str
    """The steps of the attacks that guess one bit after another, which are the slowest."""
    sorted_steps: str = "all"
    """The steps of the attacks that sort all of them into two kinds."""
    cpa_traces: int = 50
    """The most traces of an attack that needs more than one."""
    timing_runs: int = 128
    faults: int = 1000
    quick: bool = False
    """Whether less than the usual effort was asked for."""
    traces: int | None = None
    """The traces that the user asked for in each t-test."""

    def is_less_than(self, traces: int) -> bool:
        """Whether the user asked for a quick check, or for t-tests of fewer traces than this."""
        return self.quick or (self.traces or traces) < traces

    def whole_run_traces(self, cycles: int, *, in_step: bool) -> int:
        """The traces of a t-test of a whole run of so many cycles."""
        if self.traces is not None:
            return self.traces
        usual = self.tvla_traces // (8 if self.quick else 5)
        affordable = min(usual, _WHOLE_RUN_CYCLES // (8 if self.quick else 1) // max(cycles, 1))
        return min(usual, max(affordable // (1 if in_step else _OUT_OF_STEP_COST), _FEWEST_TRACES))

    def asked(self) -> dict[str, Any]:
        """What an unfinished report must repeat. The last two fields show in the others."""
        return {name: value for name, value in asdict(self).items() if name not in ("quick", "traces")}


# A board takes seconds for a trace. 40 steps are the fewest in which an attack can give up, or beat chance.
_ON_A_BOARD = Effort(500, "0:1", "0:40", "0:64", timing_runs=32)


def _simulated(setup: Setup) -> Effort:
    core = setup.image.target.core
    return Effort(core.tvla_traces, core.tvla_steps, core.guessed_steps)


def effort_for(setup: Setup, *, quick: bool, traces: int | None) -> Effort:
    """What the rig of `setup` can afford on its core. `traces` sets those of each t-test."""
    traces = None if traces is None else whole_number("traces", traces, 1, MAX_TRACES)
    effort = _simulated(setup) if setup.repeatable else _ON_A_BOARD
    if quick and setup.repeatable:
        effort = replace(effort, tvla_traces=effort.tvla_traces // 5, faults=500, quick=True)
    return effort if traces is None else replace(effort, tvla_traces=traces, traces=traces)
