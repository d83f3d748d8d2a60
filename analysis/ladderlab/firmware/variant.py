"""A choice of countermeasures, and the content of its TOML file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from ladderlab.core.errors import InputError
from ladderlab.core.schema import Schema, must_be
from ladderlab.firmware.names import check_name
from ladderlab.operations.x25519 import X25519

PLAIN_STEPS = X25519.ladder.steps
"""The steps of a ladder whose scalar is the key."""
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


def check_variant(variant: Variant, where: object) -> None:
    """Refuse values that no ladder can have."""
    try:
        check_name(variant.name)
    except ValueError as error:
        raise InputError(f"{where}: the name {error}") from None
    if not PLAIN_STEPS <= variant.steps <= MAX_STEPS:
        raise InputError(f"{where}: steps must be from {PLAIN_STEPS} to {MAX_STEPS}, not {variant.steps}")
    if variant.key != "copy" and not variant.randomized:
        raise InputError(f'{where}: key = "{variant.key}" takes random bytes, so it needs randomized = true')
    least = PLAIN_STEPS + _LEAST_BLINDING_BITS
    if variant.scalar == "blinded" and variant.steps < least:
        raise InputError(f"{where}: a blinded scalar needs at least {least} steps, not {variant.steps}")
