"""Whole numbers as people type them."""

import re
from fractions import Fraction

from ladderlab.core.errors import InputError

_SEPARATORS = r"[,_' \u00a0\u202f]"
_GROUPED = re.compile(rf"[-+]?(?!0)\d{{1,3}}(?P<mark>{_SEPARATORS})\d{{3}}((?P=mark)\d{{3}})*")
_PLAIN = re.compile(r"[-+]?\d+(_\d+)*(\.\d*)?(e[-+]?\d{1,2})?", re.IGNORECASE)
_DOTTED = re.compile(r"[-+]?\d{1,3}(\.\d{3})+")
_MAX_LENGTH = 400


def parse_count(text: str, name: str) -> int:
    """The number in text such as "10000", "10,000" or "1e4". `name` is what errors call it."""
    typed = text.strip()
    if _DOTTED.fullmatch(typed):
        raise InputError(
            f"{name} {typed} could be a fraction or thousands: for thousands, write {typed.replace('.', '')}"
        )
    if _GROUPED.fullmatch(typed):
        typed = re.sub(_SEPARATORS, "", typed)
    if len(typed) <= _MAX_LENGTH and _PLAIN.fullmatch(typed) and Fraction(typed).denominator == 1:
        return int(Fraction(typed))
    raise InputError(f"{name} must be a whole number, such as 10000, 10,000 or 1e4, not {text[:40]!r}")
