"""What firmware computes. Everything outside `operations/` knows a curve only through this type."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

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


class Sizes(NamedTuple):
    """The bytes of an operation's key, point and output."""

    secret: int
    public: int
    output: int

    def buffers(self) -> tuple[Buffer, ...]:
        return (
            Buffer("out", self.output, "output"),
            Buffer("scalar", self.secret, "secret"),
            Buffer("point", self.public, "public"),
        )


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
    key_order: Literal["little", "big"] = "little"
    """Which end of a key is the least significant."""
    known_answer: KnownAnswer
    is_checked: bool = True
    """Whether it has a reference and a `known_answer` at all."""
    public_key_title: str = "public key"
    ladder: Ladder | None = None
    """The steps of the plain algorithm, which only attacks need."""
    blinded_steps: int | None = None
    """The steps of a blinded variant whose TOML gives none. None makes the TOML give them."""
    sources: Sources = Sources()

    @property
    def curve_name(self) -> str | None:
        """What the option `curve` calls it, if it is a key agreement."""
        return self.name

    @property
    def is_standard(self) -> bool:
        """Whether its `curve_name` alone fixes its `sizes`."""
        return self.curve_name is not None

    @property
    def naming(self) -> dict[str, Any]:
        """The fields by which a file names it. X25519 needs none."""
        curve = {"curve": self.curve_name} if self.sources.family else {}
        return curve if self.is_standard else {**curve, "sizes": self.sizes._asdict()}

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.size("secret"), self.size("public"), self.size("output"))

    def point_forms(self) -> Mapping[int, int]:
        """For each size in which outside code may take the point, how many leading bytes are left out."""
        return {self.size("public"): 0}

    def output_forms(self) -> Mapping[int, Operation]:
        """For each size in which outside code may give the output, the operation that gives it so."""
        return {self.size("output"): self}

    def size(self, role: Role) -> int:
        """The bytes of all buffers in this role."""
        return sum(buffer.size for buffer in self.buffers if buffer.role == role)

    @abstractmethod
    def parse(self, role: Role, value: Value, what: str) -> bytes:
        """A key, a point or an output as a user wrote it.

        `what` names it in errors, which never repeat it.
        """

    def parse_public_key(self, value: Value, what: str) -> bytes:
        return self.parse("output", value, what)

    @abstractmethod
    def draw(self, role: Role, random: Rows) -> Rows:
        """A valid key or point for each row of `size(role)` random bytes."""

    def any_keys(self, random: Rows) -> Rows:
        """Like `draw`, but it may give every key that is accepted, and not only those in their usual form."""
        return self.draw("secret", random)

    def even_keys(self) -> Rows:
        """For each usual way to make a scalar of a key, a key whose scalar has nearly all bits alike."""
        return self.draw("secret", as_rows([b"\xff" * self.size("secret")]))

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
