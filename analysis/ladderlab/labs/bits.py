"""Reads bits in any of the forms in which students write them."""

from __future__ import annotations

import re
from contextlib import suppress
from numbers import Integral
from typing import Any

from ladderlab.core.errors import InputError

_TYPED_BITS = re.compile(r"[01]{6,}")
"""A number with such decimal digits is bits that were typed without quotation marks."""
_DIGITS = {0: "0", 1: "1", "0": "0", "1": "1"}


def as_bits(value: Any) -> str:
    """A string of 0 and 1, from text, a number, or any sequence of digits or truth values.

    >>> as_bits("0b10 11"), as_bits([True, 0, "1", 1.0]), as_bits(0b1011)
    ('1011', '1011', '1011')
    """
    bits = value
    if isinstance(bits, Integral) and not isinstance(bits, bool):
        bits = str(bits) if _TYPED_BITS.fullmatch(str(bits)) else f"{int(bits):b}"
    if isinstance(bits, bytes) and b"1" in bits:
        bits = bits.decode("latin-1")
    if isinstance(bits, str):
        bits = re.sub(r"^\s*0b|[\s,_\[\]]", "", bits)
    if not isinstance(bits, set | frozenset | dict):
        with suppress(TypeError, KeyError):
            return "".join(_DIGITS[bit] for bit in bits)
    raise InputError(f'bits must be 0 and 1, as in "1011" or [1, 0, 1, 1], not {value!r:.60}')
