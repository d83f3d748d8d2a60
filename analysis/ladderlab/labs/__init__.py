"""What the course's notebooks need: their one setting, their checks, and the ladder on integers.

The names below are public. The submodules are not.
"""

from ladderlab.core.plotting import plot_trace
from ladderlab.labs.bits import as_bits
from ladderlab.labs.checks.frame import CheckFailed
from ladderlab.labs.grading import Grades, grade
from ladderlab.labs.handout import Handout, write_notebooks
from ladderlab.labs.lab import Lab
from ladderlab.labs.p256 import P256
from ladderlab.labs.steps import cut_steps, split_steps
from ladderlab.labs.variant import write_variant
from ladderlab.operations.x25519 import P, State, Step, key_from_swap_bits, ladder_step

__all__ = [
    "P256",
    "CheckFailed",
    "Grades",
    "Handout",
    "Lab",
    "P",
    "State",
    "Step",
    "as_bits",
    "cut_steps",
    "grade",
    "key_from_swap_bits",
    "ladder_step",
    "plot_trace",
    "split_steps",
    "write_notebooks",
    "write_variant",
]
