"""Keys and points as bytes, after SEC 1, and as users write them."""

from ladderlab.core.arguments import hex_digits
from ladderlab.core.errors import InputError
from ladderlab.core.operation import Value
from ladderlab.operations.weierstrass.curves import Curve, Point

UNCOMPRESSED = 4
_COMPRESSED = (2, 3)
"""The first byte of a point that gives only x, if its y is even and if it is odd."""


def encode_key(curve: Curve, key: int) -> bytes:
    return key.to_bytes(curve.key_bytes)


def encode_point(curve: Curve, point: Point | None) -> bytes:
    """04, x and y. The point at infinity becomes (0, 0), which is what firmware makes of it."""
    x, y = point or (0, 0)
    return bytes([UNCOMPRESSED]) + x.to_bytes(curve.element_bytes) + y.to_bytes(curve.element_bytes)


def decode_point(point: bytes) -> Point:
    """The x and y of an uncompressed point, on the curve or not."""
    middle = len(point) // 2 + 1
    return int.from_bytes(point[1:middle]), int.from_bytes(point[middle:])


def parse_key(curve: Curve, value: Value, what: str) -> bytes:
    """A key from a big-endian number, with or without zeros in front."""
    digits = hex_digits(value, f"{what} must be a number in hex", whole_bytes=True)
    if not digits:
        raise InputError(f"{what} is empty: it must be a number in hex")
    key = int(digits, 16)
    if not 1 <= key < curve.order:
        found = "0" if key == 0 else "n or more"
        if len(digits.lstrip("0")) > 2 * curve.key_bytes:
            found = f"longer: it has {len(digits)} digits"
        raise InputError(
            f"{what} must be from 1 to n - 1, where n = {curve.order:x} is the order of {curve.name}, "
            f"but it is {found}"
        )
    return encode_key(curve, key)


def parse_point(curve: Curve, value: Value, what: str) -> bytes:
    """The uncompressed form of a point. One that was given in that form need not lie on the curve."""
    size = curve.element_bytes
    wanted = (
        f"{what} must be a point of {curve.name} as in SEC 1: 04, x and y in {4 * size + 2} hex digits, "
        f"or 02 or 03 and x in {2 * size + 2}"
    )
    digits = hex_digits(value, wanted)
    if digits == "00":
        raise InputError(f"{what} is the point at infinity, with which no secret can be agreed")
    if len(digits) not in (4 * size + 2, 2 * size + 2):
        hint = ": put 04 in front, if they are x and y" if len(digits) == 4 * size else ""
        raise InputError(f"{wanted}. It has {len(digits)}{hint}")
    raw = bytes.fromhex(digits)
    if raw[0] not in (_COMPRESSED if len(raw) == size + 1 else (UNCOMPRESSED,)):
        raise InputError(f"{wanted}. It has {len(digits)}, and starts with {raw[0]:02x}")
    x, y = int.from_bytes(raw[1 : size + 1]), int.from_bytes(raw[size + 1 :])
    if max(x, y) >= curve.p:
        raise InputError(
            f"{what} is badly encoded: its {'xy'[x < curve.p]} is not below {curve.name}'s prime"
        )
    if raw[0] == UNCOMPRESSED:
        return raw
    point = curve.lift(x, raw[0] & 1)
    if point is None:
        raise InputError(f"{what} is compressed, and no point of {curve.name} has its x")
    return encode_point(curve, point)
