"""The fields by which our files name an operation."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation, Sizes
from ladderlab.core.schema import Schema
from ladderlab.operations.catalog import load_operation, restore_operation

MAX_BYTES = 256 << 10
"""The most that the buffers of one function hold together."""


def _curve(name: str) -> str | None:
    try:
        return load_operation(name).naming.get("curve")
    except InputError:
        raise ValueError(f"is {name!r}, which this ladderlab does not know: a later one may") from None


Curve = Annotated[str, AfterValidator(_curve)]


class StoredSizes(Schema):
    secret: int = Field(ge=1, le=MAX_BYTES)
    public: int = Field(ge=0, le=MAX_BYTES)
    output: int = Field(ge=1, le=MAX_BYTES)


def named_operation(curve: str | None, sizes: StoredSizes | None) -> Operation:
    """The operation of the two fields that `Operation.naming` gives."""
    return restore_operation(curve, Sizes(sizes.secret, sizes.public, sizes.output) if sizes else None)
