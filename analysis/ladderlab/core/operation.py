"""What firmware computes. Everything outside `operations/` knows a curve only through this type."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Mask, Rows, as_rows
from ladderlab.core.ladder import Ladder

Role = Literal["secret", "public", "output"]

Value = str | bytes | bytearray | NDArray[np.uint8]
"""A key or a point as users give it: hex digits, or bytes."""

SEED_BYTES = 32
"""The size of the seed that each run gives the target's random generator, whatever the operation."""


class Buffer(NamedTuple):
    """One argument of the function under test."""

    name: str
    size: int
    role: Role


class KnownAnswer(NamedTuple):
    """A test vector, and the document that publishes it."""

    key: bytes
    point: bytes
    output: bytes
    source: str


class Sources(NamedTuple):
    """What our own firmware for an operation is built from, beside the parts that a variant names."""

    family: str = ""
    """Its subfolder of variants/ and of targets/common/, and its table in a target.toml. X25519 has none."""
    ladder: tuple[str, ...] = ()
    """The files that every variant links. Each is sought in the family's folders first."""
    portable: tuple[str, ...] = ()
    """The field arithmetic in plain C, in targets/common/."""
    routines: Mapping[str, int] = {}
    """Each routine of its field.h, with the number of its arguments."""
    macros: Mapping[str, str] = {}
    """What C and assembly know of the curve."""
    script_arguments: tuple[str, ...] = ()
    """What a generator of assembly is told of the curve."""


class Operation(ABC):
    """A function of secret and public buffers.

    The bytes of all its secret buffers, one after the other, are called the key. Those of its public buffers
    are called the point.
    """

    name: str
    """Its name in files, and as the `curve` of a build."""
    aliases: tuple[str, ...] = ()
    function: str
    """The name of the function in firmware."""
    title: str
    """What a message calls the operation."""
    buffers: tuple[Buffer, ...]
    base_point: bytes
    """The point on which the output is the key's public key."""
    extreme_keys: tuple[bytes, ...]
    """Keys that make a run as slow and as quick as it gets. Windows are sized by them."""
    known_answer: KnownAnswer
    ladder: Ladder | None = None
    """The steps of the plain algorithm, which only attacks need."""
    blinded_steps: int | None = None
    """The steps of a blinded variant whose TOML gives none. None makes the TOML give them."""
    sources: Sources = Sources()

    def size(self, role: Role) -> int:
        """The bytes of all buffers in this role."""
        return sum(buffer.size for buffer in self.buffers if buffer.role == role)

    @abstractmethod
    def parse(self, role: Role, value: Value, what: str) -> bytes:
        """A key, a point or an output as a user wrote it.

        `what` names it in errors, which never repeat it.
        """

    @abstractmethod
    def draw(self, role: Role, random: Rows) -> Rows:
        """A valid key or point for each row of `size(role)` random bytes."""

    def any_keys(self, random: Rows) -> Rows:
        """Like `draw`, but it may give every key that is accepted, and not only those in their usual form."""
        return self.draw("secret", random)

    @abstractmethod
    def edge_cases(self, role: Role) -> Mapping[str, bytes]:
        """Keys or points on which implementations tend to go wrong, by name."""

    @abstractmethod
    def reference(self, keys: Rows, points: Rows) -> Rows:
        """The right output for each row. One key, or one point, serves every row of the other."""

    def has_reference(self, points: Rows) -> Mask:
        """For each point, whether there is a right output. A point that is off its curve may have none."""
        return np.ones(len(points), np.bool_)

    def public_key(self, key: bytes) -> bytes:
        return self.reference(as_rows([key]), as_rows([self.base_point])).tobytes()
