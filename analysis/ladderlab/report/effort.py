"""How much of each assessment a report does. Every row of one target gets the same."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Effort:
    tvla_traces: int
    tvla_steps: str
    guessed_steps: str
    """For the attacks that guess one bit after another, whose cost grows fastest with the steps."""
    sorted_steps: str = "all"
    """For the attacks that sort all steps into two kinds."""
    cpa_traces: int = 50
    """For any attack that needs more than one."""
    timing_runs: int = 128
    faults: int = 1000


# The fewest steps in which an attack can both give up and beat chance beyond doubt.
_SOME_STEPS = "0:40"

_BY_CORE = {
    "armv7em": Effort(100_000, "0:8", "all"),
    "armv6m": Effort(50_000, "0:4", _SOME_STEPS),
    "msp430x": Effort(30_000, "0:4", _SOME_STEPS),
    "avr": Effort(20_000, "0:4", _SOME_STEPS),
}
_ON_A_BOARD = Effort(500, "0:1", _SOME_STEPS, "0:64", timing_runs=32)


def effort_for(core: str, *, quick: bool, on_board: bool, traces: int | None) -> Effort:
    effort = _ON_A_BOARD if on_board else _BY_CORE[core]
    if quick and not on_board:
        effort = replace(effort, tvla_traces=effort.tvla_traces // 5, faults=500)
    return effort if traces is None else replace(effort, tvla_traces=traces)
