"""Checks of the arguments that users give. Each takes the argument's keyword, and names it in its error."""

import os
import re
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, overload

from ladderlab.core.errors import InputError
from ladderlab.core.wording import option

PathLike = str | os.PathLike[str]


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the caller set: those that are neither None nor False."""
    return {name: value for name, value in options.items() if value is not None and value is not False}


def refuse(options: Mapping[str, Any], why: str) -> None:
    """Refuse the first of these options that is set. `why` completes a sentence that starts with its name."""
    for keyword in given(options):
        raise InputError(f"{option(keyword)} {why}")


def whole_number(keyword: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int, if it is a whole number in the range, such as 1e6. A `high` of None is no limit."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not (is_whole and low <= int(value) and (high is None or int(value) <= high)):
        reach = f"of {low:,} or more" if high is None else f"from {low:,} to {high:,}"
        raise InputError(f"{option(keyword)} must be a whole number {reach}, not {value}")
    return int(value)


def number(keyword: str, value: Any, low: float, high: float) -> float:
    """`value` as a float, if it is a number in the range."""
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(f"{option(keyword)} must be a number from {low:,} to {high:,}, not {value}")
    return float(value)


def one_of(keyword: str, value: Any, known: Collection[str]) -> str:
    """`value`, if it is among the `known` names."""
    if not (isinstance(value, str) and value in known):
        raise InputError(f"unknown {option(keyword)} {value!r}: choose from {', '.join(known)}")
    return value


@overload
def user_path(path: PathLike) -> Path: ...
@overload
def user_path(path: None) -> None: ...
def user_path(path: PathLike | None) -> Path | None:
    """A path as a user gave it, with `~` expanded."""
    return None if path is None else Path(path).expanduser()


def thread_count(jobs: int | None) -> int:
    """`jobs`, or one for each core that this process may use."""
    if jobs is not None:
        return whole_number("jobs", jobs, 1, 1024)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _as_bytes(value: object) -> bytes | None:
    is_bytes = isinstance(value, bytes | bytearray) or getattr(value, "dtype", None) == "uint8"
    return memoryview(value).tobytes() if is_bytes else None  # type: ignore[arg-type]


def hex_digits(value: object, wanted: str, *, whole_bytes: bool = False) -> str:
    """The hex digits of bytes, or of text without its `0x`, spaces, commas and colons.

    An error starts with `wanted`, and never repeats the value. Where no length is fixed that would show a
    dropped zero, `whole_bytes` refuses a group after the first with an odd number of digits.
    """
    if (raw := _as_bytes(value)) is not None:
        return raw.hex()
    if not isinstance(value, str):
        raise InputError(f"{wanted}, as text or as bytes, not {type(value).__name__}")
    groups = [re.sub("^0[xX]", "", part) for part in re.split(r"[\s:,\ufeff\u200b]+", value) if part]
    digits = "".join(groups)
    if stray := re.search("[^0-9a-fA-F]", digits):
        raise InputError(f"{wanted}, but holds {stray[0]!r}")
    if whole_bytes and any(len(group) % 2 for group in groups[1:]):
        raise InputError(
            f"{wanted}, but one of its groups has an odd number of digits, so a 0 may be missing"
        )
    return digits


def parse_hex(value: object, size: int, what: str, hint: str = "") -> bytes:
    """`size` bytes, as they are or from hex digits in either case, with any `0x`, spaces, commas and colons.

    `what` names the value in errors, which never repeat it: it may be a key. `hint` explains a wrong length.
    """
    if (raw := _as_bytes(value)) is not None:
        if len(raw) != size:
            raise InputError(f"{what} must be {size} bytes, not {len(raw)}")
        return raw
    wanted = f"{what} must be {2 * size} hex digits"
    if not isinstance(value, str):
        raise InputError(f"{wanted} or {size} bytes, not {type(value).__name__}")
    digits = hex_digits(value, wanted)
    if len(digits) != 2 * size:
        raise InputError(f"{wanted}, not {len(digits)}" + (f" ({hint})" if hint else ""))
    return bytes.fromhex(digits)
