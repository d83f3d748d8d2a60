"""How outside code is called, and how it asks for random bytes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Literal, cast, get_args

from pydantic import ConfigDict, NonNegativeInt

from ladderlab.core.arguments import one_of
from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.core.schema import Document, Schema
from ladderlab.core.wording import flag, option
from ladderlab.firmware.names import MAX_LENGTH
from ladderlab.firmware.signature import (
    DEFAULT_ARGS,
    MAX_BUFFER_BYTES,
    Signature,
    Words,
    parse_args,
    signature_of,
    split_words,
)
from ladderlab.firmware.variant import Variant
from ladderlab.operations.catalog import DEFAULT_OPERATION

PREFIX = "ladderlab_"
"""This stands before the harness's symbols, which would otherwise clash with those of outside code."""
BUFFERS = ("out", "scalar", "point")
ALIAS = "global_alias_of_"
"""This stands before the global name that we give to something static in outside code."""
RNG_TYPES = {"buffer": "uint8_t *", "length": "size_t", "length64": "uint64_t", "context": "void *"}
POOL_BLOCK = 64
"""Our generator makes so many bytes at a time, and its pool holds a multiple of them."""

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,254}")
_SYNONYMS = {"buf": "buffer", "len": "length", "ctx": "context"}
_LIKELY = re.compile("25519|scalarmult|scalar_mult|smult|ecdh", re.IGNORECASE)
GENERATOR_NAME = re.compile(
    r"(?<![a-z])(?i:s?rand|[pt]?rng|drbg|entropy|getrandom|arc4random)|Rand|R[Nn][Gg]"
)
"""Finds what makes the name of a function that of a random generator."""


Returns = Literal["zero-ok", "nonzero-ok"]


@dataclass(frozen=True)
class KeyPlace:
    """The global that receives each run's key."""

    symbol: str
    offset: int = 0
    size: int = 0
    """The key's bytes. It is 0 until the build has looked at the symbol, unless the user gave it."""

    def __str__(self) -> str:
        return (
            self.symbol + (f"+{self.offset}" if self.offset else "") + (f":{self.size}" if self.size else "")
        )


@dataclass(frozen=True)
class External(Document):
    """How a firmware calls outside code. It takes the place of a variant's TOML."""

    kind: Literal["source", "elf"]
    args: tuple[str, ...] = DEFAULT_ARGS
    rng_function: str = ""
    rng_args: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    """The options that build it again, for commands that a message suggests."""
    hook_offset: int = 0
    """Where, in the file of an image, our generator's ELF follows the user's. 0 if there is none."""
    returns: Returns | None = None
    """Which return values mean success. None leaves the return value unread."""
    setup: str = ""
    """A function without arguments that is called before each run, outside the window."""
    secret: KeyPlace | None = None
    pool: int = field(default=0, kw_only=True)
    """How many random bytes our generator makes before each run. That of release 0.1.0 made none."""

    @property
    def beyond_arguments(self) -> list[str]:
        """What else sets two ways of calling one image apart, for its hash."""
        options = {"returns": self.returns, "setup": self.setup, "secret": self.secret}
        return [f"{name}={value}" for name, value in options.items() if value]

    def signature(self, curve: Operation | None) -> Signature:
        """The meaning of `args`, on this curve. An operation that is no key agreement counts as None."""
        if curve is not None and not curve.is_checked:
            curve = None
        return signature_of(self.args, curve, self.secret.size if self.secret else None)

    def variant(self, function: str, operation: Operation = DEFAULT_OPERATION) -> Variant:
        """A variant that stands for the outside code. It has no steps that we know of."""
        title = f"{function}, from {flag(self.kind)}"
        return Variant(function[:MAX_LENGTH], title, 0, bool(self.rng_function), "key", operation=operation)

    def arguments(self, addresses: Mapping[str, int]) -> list[int]:
        """The arguments of a call that `is_plain`, if its `BUFFERS` lie at these addresses."""
        return [addresses[word] if word in BUFFERS else int(word) for word in self.args]

    @property
    def is_plain(self) -> bool:
        """Whether the call has the three buffers of a key agreement, at most a small number, and no more."""
        numbers = [word for word in self.args if word not in BUFFERS]
        is_small = len(numbers) <= 1 and all(word.isdecimal() and int(word) < 1 << 16 for word in numbers)
        has_buffers = all(self.args.count(word) == 1 for word in BUFFERS)
        return has_buffers and is_small and not self.beyond_arguments

    @classmethod
    def from_json(cls, table: Any, where: str) -> External:
        """What `to_json` described. `where` names the table in errors."""
        return ExternalDescription.parse(table, where).restore()


class _KeyPlaceDescription(Schema):
    symbol: str
    offset: NonNegativeInt
    size: NonNegativeInt


class ExternalDescription(Schema):
    """What `External.to_json` writes. A later release may add keys."""

    model_config = ConfigDict(extra="ignore")

    kind: Literal["source", "elf"]
    args: list[str]
    rng_function: str
    rng_args: list[str]
    flags: list[str]
    hook_offset: NonNegativeInt
    returns: Returns | None = None
    setup: str = ""
    secret: _KeyPlaceDescription | None = None
    pool: NonNegativeInt = 0

    def restore(self) -> External:
        args, rng_args, flags = parse_args(self.args), tuple(self.rng_args), tuple(self.flags)
        secret = KeyPlace(**self.secret.model_dump()) if self.secret else None
        calling = (self.returns, self.setup, secret)
        return External(
            self.kind, args, self.rng_function, rng_args, flags, self.hook_offset, *calling, pool=self.pool
        )


def parse_rng_args(given: Words | None) -> tuple[str, ...]:
    """The generator's arguments. There are none for a function that returns a random word."""
    words = (
        ("buffer", "length")
        if given is None
        else tuple(_SYNONYMS.get(word, word) for word in map(str.lower, split_words(given)))
    )
    if words == ("void",):
        return ()
    needed = sorted(word for word in words if word != "context")
    if needed not in (["buffer", "length"], ["buffer", "length64"]) or len(words) > 3:
        raise InputError(
            f"{option('rng_args')} must have buffer and length (or length64) and at most one context, in "
            f"the function's order, or be void: not {','.join(words)!r}"
        )
    return words


def parse_returns(given: str) -> Returns:
    return cast(Returns, one_of("returns", re.sub(r"[\s_]", "-", given.strip().lower()), get_args(Returns)))


def refusal_advice() -> str:
    """What helps where the function returns an error for inputs that it should take."""
    return (
        f"See that {option('returns')} is its convention, that {option('args')} is its signature, "
        f"and that it needs no {option('setup')}"
    )


def parse_key_place(given: str) -> KeyPlace:
    """`SYMBOL`, with `+OFFSET` for a member of a struct, and `:SIZE` if the key does not fill the rest."""
    number = "(0[xX][0-9a-fA-F]{1,8}|0|[1-9][0-9]{0,8})"
    found = re.fullmatch(
        rf"&?([A-Za-z_][\w.]{{0,254}})(?:\+{number})?(?::{number})?", "".join(given.split()), re.ASCII
    )
    if not found:
        raise InputError(
            f"{option('secret')} must be the name of a variable, such as device_key or store+16:32 "
            f"for 32 bytes from its byte 16 on: not {given!r}"
        )
    place = KeyPlace(found[1], int(found[2] or "0", 0), int(found[3] or "0", 0))
    if found[3] and not 1 <= place.size <= MAX_BUFFER_BYTES:
        raise InputError(
            f"the key of {option('secret')} has from 1 to {MAX_BUFFER_BYTES:,} bytes, not {place.size:,}"
        )
    return place


def check_name(name: str, keyword: str) -> str:
    if not _IDENTIFIER.fullmatch(name.strip()):
        raise InputError(f"{option(keyword)} must be the name of a C function, not {name!r}")
    return name.strip()


def no_such_function(
    name: str, where: str, functions: Iterable[str], keyword: str = "function"
) -> InputError:
    """The error for a `name`, given as `keyword`, that is not among the `functions`."""
    known = sorted(set(functions))
    likely = get_close_matches(name, known, 3)
    if keyword == "function":
        likely += filter(_LIKELY.search, known)
    advice = f"Name it with {option(keyword)}, and see that it is neither inlined nor left out"
    if likely:
        advice = f"Give {option(keyword)} one of these, perhaps: {', '.join(list(dict.fromkeys(likely))[:8])}"
    return InputError(f"there is no function {name!r} in {where}. {advice}")
