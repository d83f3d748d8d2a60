"""What the course's notebooks need: their one setting, their checks, and the ladder on integers.

The names below are public. The submodules are not.
"""

from ladderlab.core.plotting import plot_trace
from ladderlab.labs.checks.frame import CheckFailed
from ladderlab.labs.handout import Handout, write_notebooks
from ladderlab.labs.lab import Lab
from ladderlab.labs.p256 import P256
from ladderlab.labs.steps import cut_steps, split_steps
from ladderlab.labs.variant import write_variant
from ladderlab.operations.x25519 import P, State, Step, key_from_swap_bits, ladder_step

__all__ = [
    "P256",
    "CheckFailed",
    "Handout",
    "Lab",
    "P",
    "State",
    "Step",
    "cut_steps",
    "key_from_swap_bits",
    "ladder_step",
    "plot_trace",
    "split_steps",
    "write_notebooks",
    "write_variant",
]
