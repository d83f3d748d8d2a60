"""Where the arguments of a call lie in RAM, and what its return values mean."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Role
from ladderlab.core.wording import option
from ladderlab.firmware.calling import External, Returns
from ladderlab.firmware.cores import Core
from ladderlab.firmware.elf import Program
from ladderlab.firmware.signature import BufferArgument, NumberArgument, Signature

ALIGNMENT = 8


class Piece(NamedTuple):
    """The part of a key, a point or an output that one buffer holds."""

    offset: int
    """Where the buffer starts, counted from the lowest."""
    start: int
    """Where its bytes start in the key, the point or the output."""
    size: int


class Placement:
    """The buffers in one block of `size` bytes. Those that are read after the call lie at its top."""

    def __init__(self, signature: Signature) -> None:
        numbered = enumerate(signature.arguments)
        self._buffers = {index: each for index, each in numbered if isinstance(each, BufferArgument)}
        self.offsets: dict[int, int] = {}
        """The offset of each argument that is a buffer, by its index."""
        self.size = 0
        for index, buffer in sorted(self._buffers.items(), key=lambda item: _height(item[1])):
            self.offsets[index] = self.size
            self.size += -(-buffer.size // ALIGNMENT) * ALIGNMENT

    def pieces(self, role: Role) -> Iterator[Piece]:
        for index, buffer in self._buffers.items():
            if role == "output" and buffer.output_at is not None:
                yield Piece(self.offsets[index], buffer.output_at, buffer.size)
            elif role == buffer.filled_from:
                yield Piece(self.offsets[index], buffer.input_at, buffer.size)

    def blank(self) -> Iterator[Piece]:
        """The buffers that start each call as zeros."""
        for index, buffer in self._buffers.items():
            if buffer.filled_from is None:
                yield Piece(self.offsets[index], 0, buffer.size)


def _height(buffer: BufferArgument) -> tuple[bool, bool]:
    return buffer.output_at is not None, buffer.filled_from == "secret"


def number_bytes(number: NumberArgument, core: Core) -> int:
    size = number.bits // 8 if number.bits else core.convention.pointer_bytes
    if not -(1 << 8 * size - 1) <= number.value < 1 << 8 * size:
        raise InputError(
            f"{option('args')} has {number.value}, but an int or a size_t of the {core.title} has "
            f"{8 * size} bits: if its type is wider, add :u32"
        )
    return size


class Result(NamedTuple):
    """A return value that is read. One of no bytes is not."""

    size: int = 0
    success: Returns | Literal["not-negative"] | None = None


def function_result(
    program: Program, core: Core, function: str, own: External, signature: Signature
) -> Result:
    """Without debug information, a function is taken to return an int."""
    if not (own.returns or signature.returns_output):
        return Result()
    if own.returns and signature.returns_output:
        raise InputError(
            f"{option('args')} has no out, so the return value is the output: leave out {option('returns')}"
        )
    known = program.result_type(function)
    if known and not known.size:
        if own.returns:
            raise InputError(f"{function} returns void: leave out {option('returns')}")
        raise InputError(f"{function} returns void, so {option('args')} must have an out, such as out:32")
    return Result(known.size if known else core.convention.pointer_bytes, own.returns)


def setup_result(program: Program, own: External) -> Result:
    """It is read only if the debug information says that there is one: a void function leaves any value."""
    known = program.result_type(own.setup) if own.setup else None
    if not known or not known.size:
        return Result()
    if known.kind in ("boolean", "pointer"):
        return Result(known.size, "nonzero-ok")
    if own.returns:
        return Result(known.size, own.returns)
    return Result(known.size, "not-negative") if known.kind == "signed" else Result()
