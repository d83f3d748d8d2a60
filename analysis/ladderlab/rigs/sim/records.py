"""What the simulator reports when it follows secrets through a run, or injects faults into it."""

from typing import Literal, NamedTuple

from ladderlab.core.errors import SimulationError
from ladderlab.rigs.base import Replies


class Dependence(NamedTuple):
    address: int
    kind: str
    """branch, skip, address, cache, variable-time or peripheral; or declassified, for a passed mark."""
    times: int


class Audit(NamedTuple):
    """One run, with its key and seed followed from the entry of the function to its return."""

    dependences: list[Dependence]
    complete: bool
    """False if the run failed, or was refused before the end of its span."""
    span: tuple[int, int]
    """From the copying of the arguments to the last check, in the cycles that `inject` counts."""
    ram: list[int]
    """The addresses that were read or written in the span."""
    registers: list[int]
    """The registers that changed in the span, as indices into `Simulator.registers`."""
    replies: Replies
    error: SimulationError | None
    secret_output: bool
    """Whether the output was still marked secret. If not, the marks were lost, or never reached the code."""


class Fault(NamedTuple):
    cycle: int
    kind: Literal["skip", "register", "memory"]
    place: int = 0
    """A register's index, or an address."""
    bit: int = 0


class Faulted(NamedTuple):
    """How faulted runs ended, with a row for each fault."""

    addresses: list[int]
    """The instruction that each fault struck."""
    replies: Replies
    crashes: dict[int, str]
    """The kind of error, such as cycle-limit, of each run that did not end."""
