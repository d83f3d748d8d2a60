"""A choice of countermeasures, and the content of its TOML file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.core.schema import Schema, must_be
from ladderlab.firmware.folders import VARIANTS
from ladderlab.firmware.names import check_name
from ladderlab.operations.catalog import DEFAULT_OPERATION

MAX_STEPS = 1023
KEY_SHARES = "ladder_key"
"""The variable in which a scalar part keeps the shares of the key."""
_LEAST_BLINDING_BITS = 8

Scalar = Annotated[Literal["key", "blinded"], must_be('"key" or "blinded"')]
KeyForm = Annotated[Literal["copy", "in place", "shares"], must_be('"copy", "in place" or "shares"')]


class Parts(Schema):
    """The C file of each part of the ladder."""

    scalar: str | None = None
    start: str | None = None
    swap: str | None = None
    difference: str | None = None


class VariantFile(Schema):
    """A variant's TOML. What it leaves out comes from the variant that it extends."""

    name: str | None = None
    title: str | None = None
    extends: str | None = None
    steps: int | None = None
    randomized: bool | None = None
    scalar: Scalar | None = None
    key: KeyForm | None = None
    indexed: bool | None = None
    parts: Parts = Field(default_factory=Parts)
    sources: list[str] = Field(default_factory=list)


@dataclass(frozen=True)
class Variant:
    """A choice of countermeasures."""

    name: str
    title: str
    steps: int
    randomized: bool
    """Whether each run needs a seed."""
    scalar: Scalar
    """What the swap bits spell: the clamped key, or the key plus a multiple of the point's group order."""
    parts: Mapping[str, Path] = field(default_factory=dict, hash=False, compare=False)
    sources: tuple[Path, ...] = field(default=(), compare=False)
    path: Path | None = field(default=None, compare=False)
    """Its TOML. A variant restored from a capture has no files."""
    key: KeyForm = "copy"
    """How the scalar part gets the key. Unless it gets a copy, the result is computed in shares."""
    indexed: bool = False
    """Whether the swap part leaves the points in place, and a step picks them by address."""
    operation: Operation = field(default=DEFAULT_OPERATION, repr=False)

    @property
    def is_built_in(self) -> bool:
        """Whether it was read from one of the package's own files."""
        return self.path is not None and self.path.parent == VARIANTS / self.operation.sources.family

    @property
    def extra_steps(self) -> int:
        """How many more steps it has than a ladder without blinding."""
        return self.steps - plain_steps(self.operation)


def plain_steps(operation: Operation) -> int:
    """The steps of a ladder whose scalar is not blinded."""
    return operation.ladder.steps if operation.ladder else 0


def check_variant(variant: Variant, where: object) -> None:
    """Refuse values that no ladder can have."""
    try:
        check_name(variant.name)
    except ValueError as error:
        raise InputError(f"{where}: the name {error}") from None
    plain = plain_steps(variant.operation)
    if not plain <= variant.steps <= MAX_STEPS:
        raise InputError(
            f"{where}: steps must be from {plain} to {MAX_STEPS}, not {variant.steps}, "
            f"on {variant.operation.title}"
        )
    if variant.key != "copy" and not variant.randomized:
        raise InputError(f'{where}: key = "{variant.key}" takes random bytes, so it needs randomized = true')
    least = plain + _LEAST_BLINDING_BITS
    if variant.scalar == "blinded" and variant.steps < least:
        raise InputError(f"{where}: a blinded scalar needs at least {least} steps, not {variant.steps}")
