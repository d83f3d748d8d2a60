"""Keys and points as RFC 7748 writes them: 32 bytes, least significant first."""

import re
import reprlib

import numpy as np
from numpy.typing import NDArray

from ladderlab.errors import InputError

Bytes32 = str | bytes | bytearray | NDArray[np.uint8]
"""A key or a point as users give it: 64 hex digits, or 32 bytes."""


def parse_hex32(text: Bytes32, what: str) -> bytes:
    """32 bytes, as they are or from 64 hex digits in either case, with any `0x`, spaces, commas and colons.

    `what` names the value in errors, which never repeat it: it may be a key.
    """
    if isinstance(text, bytes | bytearray) or (isinstance(text, np.ndarray) and text.dtype == np.uint8):
        raw = text.tobytes() if isinstance(text, np.ndarray) else bytes(text)
        if len(raw) != 32:
            raise InputError(f"{what} must be 32 bytes, not {len(raw)}")
        return raw
    if not isinstance(text, str):
        raise InputError(f"{what} must be 64 hex digits or 32 bytes, not {type(text).__name__}")
    digits = "".join(re.sub("^0[xX]", "", part) for part in re.split(r"[\s:,\ufeff\u200b]+", text))
    if stray := re.search("[^0-9a-fA-F]", digits):
        raise InputError(f"{what} must be 64 hex digits, but holds {reprlib.repr(stray[0])}")
    if len(digits) != 64:
        raise InputError(
            f"{what} must be 64 hex digits, not {len(digits)} "
            "(least significant byte first: the base point is 09 and then 62 zeros)"
        )
    return bytes.fromhex(digits)


def clamp(key: bytes) -> bytes:
    """The key as X25519 uses it: bit 254 set; bits 0, 1, 2 and 255 clear."""
    return bytes([key[0] & 248, *key[1:31], key[31] & 127 | 64])


def decode_point(point: bytes) -> int:
    """The u-coordinate without bit 255. It is not reduced, as firmware does not reduce it."""
    return int.from_bytes(point, "little") & (1 << 255) - 1


def encode(value: int) -> bytes:
    return value.to_bytes(32, "little")
