"""How outside code is called, and how it asks for random bytes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

from pydantic import ConfigDict, NonNegativeInt

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation, Role
from ladderlab.core.schema import Document, Schema
from ladderlab.core.wording import flag, option
from ladderlab.firmware.names import MAX_LENGTH
from ladderlab.firmware.variant import Variant

Words = str | Sequence[str | int]

PREFIX = "ladderlab_"
"""This stands before the harness's symbols, which would otherwise clash with those of outside code."""
BUFFERS = ("out", "scalar", "point")
RNG_TYPES = {"buffer": "uint8_t *", "length": "size_t", "length64": "uint64_t", "context": "void *"}

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,254}")
_SYNONYMS = {"output": "out", "key": "scalar", "buf": "buffer", "len": "length", "ctx": "context"}
_LIKELY = re.compile("25519|scalarmult|scalar_mult|smult|ecdh", re.IGNORECASE)


@dataclass(frozen=True)
class External(Document):
    """How a firmware calls outside code. It takes the place of a variant's TOML."""

    kind: Literal["source", "elf"]
    args: tuple[str, ...] = BUFFERS
    rng_function: str = ""
    rng_args: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    """The options that build it again, for commands that a message suggests."""
    hook_offset: int = 0
    """Where, in the file of an image, our generator's ELF follows the user's. 0 if there is none."""

    def variant(self, function: str, operation: Operation) -> Variant:
        """A variant that stands for the outside code. It has no steps that we know of."""
        title = f"{function}, from {flag(self.kind)}"
        return Variant(function[:MAX_LENGTH], title, 0, bool(self.rng_function), "key", operation=operation)

    def arguments(self, addresses: Mapping[str, int]) -> list[int]:
        return [addresses[word] if word in BUFFERS else int(word) for word in self.args]

    @classmethod
    def from_json(cls, table: Any, where: str) -> External:
        """What `to_json` described. `where` names the table in errors."""
        return ExternalDescription.parse(table, where).restore()


class ExternalDescription(Schema):
    """What `External.to_json` writes. A later release may add keys."""

    model_config = ConfigDict(extra="ignore")

    kind: Literal["source", "elf"]
    args: list[str]
    rng_function: str
    rng_args: list[str]
    flags: list[str]
    hook_offset: NonNegativeInt

    def restore(self) -> External:
        args, rng_args, flags = parse_args(self.args), tuple(self.rng_args), tuple(self.flags)
        return External(self.kind, args, self.rng_function, rng_args, flags, self.hook_offset)


def buffer_sizes(operation: Operation) -> dict[str, int]:
    """The bytes of each of the `BUFFERS`."""
    roles: tuple[Role, ...] = ("output", "secret", "public")
    return dict(zip(BUFFERS, map(operation.size, roles), strict=True))


def _words(given: Words) -> tuple[str, ...]:
    text = given if isinstance(given, str) else ",".join(map(str, given))
    return tuple(_SYNONYMS.get(word, word) for word in re.findall(r"[^\s,()]+", text.lower()))


def parse_args(given: Words | None) -> tuple[str, ...]:
    words = BUFFERS if given is None else _words(given)
    numbers = [word for word in words if re.fullmatch("[0-9]{1,5}", word) and int(word) < 1 << 16]
    if sorted(word for word in words if word not in numbers) != sorted(BUFFERS) or len(numbers) > 1:
        raise InputError(
            f"{option('args')} must have out, scalar and point once each, in the function's order, and at "
            f"most one number below 65,536, such as scalar,point,out: not {','.join(words)!r}. "
            "Any other signature needs a wrapper in C"
        )
    return tuple(str(int(word)) if word in numbers else word for word in words)


def parse_rng_args(given: Words | None) -> tuple[str, ...]:
    """The generator's arguments. There are none for a function that returns a random word."""
    words = ("buffer", "length") if given is None else _words(given)
    if words == ("void",):
        return ()
    needed = sorted(word for word in words if word != "context")
    if needed not in (["buffer", "length"], ["buffer", "length64"]) or len(words) > 3:
        raise InputError(
            f"{option('rng_args')} must have buffer and length (or length64) and at most one context, in "
            f"the function's order, or be void: not {','.join(words)!r}"
        )
    return words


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
