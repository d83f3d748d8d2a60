"""Which swaps a run executes, and what scalar they spell: for scoring attacks, never for making them."""

from collections.abc import Iterable
from itertools import accumulate
from operator import xor

from ladderlab import curve
from ladderlab.errors import InputError
from ladderlab.firmware.catalog import Variant
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.stream import stream


def executed_scalar(firmware: Firmware | Variant, key: bytes, point: bytes, seed: bytes) -> int:
    """The scalar that the ladder runs on.

    A blinded one is that of variants/scalar_blinded.c, whose factor is the first thing that a run draws.
    """
    variant, key = _variant(firmware), curve.clamp(bytes(key))
    scalar = int.from_bytes(key, "little")
    if variant.scalar == "key":
        return scalar
    bits = variant.steps - curve.STEPS
    drawn = int.from_bytes(stream(bytes(seed), (bits + 7) // 8), "little")
    factor = (drawn ^ scalar >> 8) % 2 ** (bits - 2) + 2 ** (bits - 1)
    return scalar + factor * _group_order(point)


def executed_swaps(firmware: Firmware | Variant, key: bytes, point: bytes, seed: bytes) -> str:
    """A 0 or 1 for each step: whether the points changed places."""
    scalar = executed_scalar(firmware, key, point, seed)
    return f"{scalar ^ scalar >> 1:0{_variant(firmware).steps}b}"


def scalar_from_swaps(firmware: Firmware | Variant, bits: str | Iterable[int]) -> int:
    """The scalar that a whole ladder's swap bits spell."""
    steps = _variant(firmware).steps
    digits = "".join(map(str, accumulate(map(int, bits), xor)))
    if len(digits) != steps:
        raise InputError(f"this ladder has {steps} swap bits, not {len(digits)}")
    return int(digits, 2)


def key_from_scalar(scalar: int, point: bytes = curve.BASE_POINT) -> bytes | None:
    """The clamped key behind a scalar that ran on `point`, blinded or not. None if it can be no key's."""
    # The twist's order is a little below 2^255, so the remainder may be short of one order.
    key = curve.encode(2**254 + (scalar - 2**254) % _group_order(point))
    return key if key == curve.clamp(key) else None


def _group_order(point: bytes) -> int:
    return 8 * curve.ORDER if curve.on_curve(bytes(point)) else 4 * curve.TWIST_ORDER


def _variant(firmware: Firmware | Variant) -> Variant:
    return firmware.variant if isinstance(firmware, Firmware) else firmware
