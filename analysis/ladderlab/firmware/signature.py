"""The arguments of an outside function, as `args` lists them, and the operation that they make of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation, Role, Sizes
from ladderlab.core.wording import choices, option
from ladderlab.operations.catalog import DEFAULT_OPERATION
from ladderlab.operations.custom import custom_operation
from ladderlab.operations.stored import MAX_BYTES as MAX_TOTAL_BYTES

Words = str | Sequence[str | int]

DEFAULT_ARGS = ("out", "scalar", "point")
MAX_BUFFER_BYTES = 64 << 10
MAX_ARGUMENTS = 32
RETURNED_BYTES = 2
"""A function without an `out` has this much of its return value as its output. An int is no smaller."""

_KINDS: dict[str, tuple[Role | None, bool]] = {
    **dict.fromkeys(("out", "output"), (None, True)),
    **dict.fromkeys(("secret", "scalar", "key"), ("secret", False)),
    **dict.fromkeys(("public", "point", "in"), ("public", False)),
    **dict.fromkeys(("inout", "public+out"), ("public", True)),
    "secret+out": ("secret", True),
    "scratch": (None, False),
}
"""For each kind of buffer: what fills it before the call, and whether it is read afterwards."""
_SYNONYMS = {"output": "out", "key": "scalar", "null": "0"}
_BUFFER = re.compile(r"([a-z+]+)(?:=\w+)?(?::([0-9]{1,9})(k|kb|kib)?)?")
_NUMBER = re.compile(r"(-?(?:0x[0-9a-f]{1,16}|[0-9]{1,20}))(?::[ui](8|16|32|64))?")
_ADDRESS = re.compile(r"&[A-Za-z_][A-Za-z0-9_.]{0,254}")


@dataclass(frozen=True)
class BufferArgument:
    """A pointer to a buffer of its own. That is aligned to 8 bytes, and starts as zeros unless filled."""

    size: int
    filled_from: Role | None = None
    """What it is filled from: the run's key if this is "secret", and its point if it is "public"."""
    input_at: int = 0
    """Where its bytes start in that key or point."""
    output_at: int | None = None
    """Where its bytes go in the run's output. It is None for a buffer that is not read after the call."""


@dataclass(frozen=True)
class NumberArgument:
    value: int
    bits: int | None = None
    """None is the width of a pointer, which is that of a size_t and at least that of an int."""


@dataclass(frozen=True)
class AddressArgument:
    """The address of one of the code's own variables or functions."""

    symbol: str


Argument = BufferArgument | NumberArgument | AddressArgument


class Signature(NamedTuple):
    arguments: tuple[Argument, ...]
    operation: Operation

    @property
    def returns_output(self) -> bool:
        """Whether the output is the lowest `RETURNED_BYTES` of the return value, little-endian."""
        return not any(isinstance(it, BufferArgument) and it.output_at is not None for it in self.arguments)


def split_words(given: Words) -> list[str]:
    """The words of a list, however it is spaced, bracketed or quoted."""
    text = given if isinstance(given, str) else ",".join(map(str, given))
    return re.findall(r"[^\s,;()\[\]\"'\ufeff]+", re.sub(r"\s*([:=+])\s*|(&)\s*", r"\1\2", text))


def parse_args(given: Words | None) -> tuple[str, ...]:
    """The words of `args` in one spelling, as a capture keeps them. `signature_of` gives their meaning."""
    if given is None:
        return DEFAULT_ARGS
    words = [word if word.startswith("&") else word.lower() for word in split_words(given)]
    if len(words) > MAX_ARGUMENTS:
        raise InputError(f"{option('args')} may list {MAX_ARGUMENTS} arguments, not {len(words):,}")
    words = [] if words == ["void"] else [_SYNONYMS.get(word, word) for word in words]
    for word in words:
        _argument(word)
    return tuple(words)


def signature_of(words: Sequence[str], curve: Operation | None, secret_bytes: int | None = None) -> Signature:
    """What these words mean. Without any size they describe a key agreement, by default X25519.

    `secret_bytes` is the size of the global that receives the key, if one does.
    """
    arguments = list(map(_argument, words))
    buffers = [each for each in arguments if isinstance(each, BufferArgument)]
    has_roles = [each for each in buffers if each.filled_from or each.output_at is not None]
    if curve is None and has_roles and not any(each.size for each in has_roles):
        curve = DEFAULT_OPERATION
    if curve is not None:
        arguments = [
            _sized_by(curve, each) if isinstance(each, BufferArgument) else each for each in arguments
        ]
    for word, each in zip(words, arguments, strict=True):
        if isinstance(each, BufferArgument) and not each.size:
            raise InputError(f"{option('args')} must give the size of {word} in bytes, such as {word}:32")
    placed, sizes = _placed(arguments)
    if secret_bytes is None and not sizes.secret:
        raise InputError(
            f"{option('args')} must have a secret, such as secret:32, not only {','.join(words)!r}. "
            f"If the key lies in a variable, name that with {option('secret')}"
        )
    if curve is None:
        sizes = Sizes(sizes.secret or secret_bytes or 0, sizes.public, sizes.output or RETURNED_BYTES)
        return Signature(tuple(placed), custom_operation(sizes))
    return _on_curve(curve, placed, sizes)


def _argument(word: str) -> Argument:
    """One word's argument. A buffer has the size 0 if the word gives none, and is yet to be placed."""
    where = f"{option('args')} has {word!r}"
    if _ADDRESS.fullmatch(word):
        return AddressArgument(word[1:])
    if number := _NUMBER.fullmatch(word):
        value, bits = int(number[1], 16 if "x" in number[1] else 10), int(number[2] or 0)
        if not -(1 << (bits or 32) - 1) <= value < 1 << (bits or 32):
            hint = "" if bits else ": if its type is wider, add :u64"
            raise InputError(f"{where}, which does not fit {bits or 32} bits{hint}")
        return NumberArgument(value, bits or None)
    buffer = _BUFFER.fullmatch(word)
    if not buffer:
        raise InputError(
            f"{where}. An argument is a buffer such as secret:32, a number such as 48 or 48:u64, or &NAME"
        )
    if buffer[1] not in _KINDS:
        raise InputError(f"{where}, which is no kind of buffer. {choices(buffer[1], _KINDS)}")
    size = int(buffer[2] or 0) << (10 if buffer[3] else 0)
    if buffer[2] and not 1 <= size <= MAX_BUFFER_BYTES:
        raise InputError(f"{where}, but a buffer has from 1 to {MAX_BUFFER_BYTES:,} bytes")
    role, is_read = _KINDS[buffer[1]]
    return BufferArgument(size, role, output_at=0 if is_read else None)


def _sized_by(curve: Operation, buffer: BufferArgument) -> BufferArgument:
    role = buffer.filled_from or ("output" if buffer.output_at is not None else None)
    return replace(buffer, size=buffer.size or (curve.size(role) if role else 0))


def _placed(arguments: Sequence[Argument]) -> tuple[list[Argument], Sizes]:
    """The arguments with the buffers of each role one after the other, and the bytes that each role has."""
    ends: dict[Role | None, int] = dict.fromkeys(("secret", "public", "output", None), 0)
    placed: list[Argument] = []
    for each in arguments:
        if isinstance(each, BufferArgument):
            is_read = each.output_at is not None
            start = ends[each.filled_from] if each.filled_from else 0
            each = replace(each, input_at=start, output_at=ends["output"] if is_read else None)
            ends[each.filled_from] += each.size
            ends["output"] += each.size * is_read
        placed.append(each)
    if (total := sum(each.size for each in placed if isinstance(each, BufferArgument))) > MAX_TOTAL_BYTES:
        raise InputError(f"the buffers of {option('args')} may have {MAX_TOTAL_BYTES:,} bytes, not {total:,}")
    return placed, Sizes(ends["secret"], ends["public"], ends["output"])


def _on_curve(curve: Operation, placed: Sequence[Argument], sizes: Sizes) -> Signature:
    """A function may take a point without its first bytes, and may give only a part of the product."""
    forms = {
        "secret": {0: 0, curve.size("secret"): 0},
        "public": curve.point_forms(),
        "out": curve.output_forms(),
    }
    for (role, known), found in zip(forms.items(), sizes, strict=True):
        if found not in known:
            allowed = " or ".join(str(size) for size in known if size)
            raise InputError(
                f"{option('args')} must have {allowed} {role} bytes for {curve.title}, not {found}. "
                f"Any other function needs a size for each buffer, and no {option('curve')}"
            )
    skipped = curve.point_forms()[sizes.public]
    arguments = (
        replace(each, input_at=each.input_at + skipped)
        if isinstance(each, BufferArgument) and each.filled_from == "public"
        else each
        for each in placed
    )
    return Signature(tuple(arguments), curve.output_forms()[sizes.output])
