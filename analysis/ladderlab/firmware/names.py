"""The names of targets, variants and fields. They stand in file names, in C, and in an image's identity."""

import re
from typing import Annotated

from pydantic import AfterValidator

MAX_LENGTH = 32


def check_name(name: str) -> str:
    """`name` if it is safe in all those places, or else a `ValueError` as a `Schema` wants it."""
    if not (re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", name) and len(name) <= MAX_LENGTH):
        raise ValueError(f"must be 1 to {MAX_LENGTH} letters, digits, '.', '_' or '-', not {name!r}")
    return name


def name_from(text: str) -> str:
    """The safe name that is nearest to any text."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", text).strip("._-")[:MAX_LENGTH] or "custom"


Name = Annotated[str, AfterValidator(check_name)]
