"""What the harness does around the trigger for a variant that keeps its key in shares."""

from ladderlab.core.arrays import Rows
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.simulator import Simulator

SPLIT, JOIN = "harness_split_key", "ladder_result_join"
"""The functions that run before the trigger rises and after it has fallen."""


def variables_at_entry(simulator: Simulator, inputs: Inputs) -> dict[int, Rows]:
    """By address, what the harness has put in its variables when a first run enters the ladder.

    This is for code that calls a function of the ladder by itself.
    """
    firmware, program = simulator.firmware, simulator.firmware.program
    given = {"harness_key": inputs.keys, "random_seed": inputs.seeds}
    memory = {program.symbol(name): rows for name, rows in given.items() if program.has(name)}
    if firmware.variant.key != "shares":
        return memory
    start = simulator.ram.start
    return {start: simulator.call(SPLIT, (), memory, (start, simulator.scratch - start))[0]}
