"""Any function of buffers, known only by their sizes. It has no reference, and no ladder."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from ladderlab.core.arguments import parse_hex
from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.operation import Operation, Role, Sizes, Value

_FINGERPRINT_BYTES = 16


class _Custom(Operation):
    name = function = "custom"
    title = "call"
    is_checked = False
    public_key_title = "key's fingerprint"

    def __init__(self, sizes: Sizes) -> None:
        self.buffers = sizes.buffers()
        self.base_point = bytes(index % 256 for index in range(1, sizes.public + 1))
        self.extreme_keys = tuple(bytes([byte]) * sizes.secret for byte in (0x55, 0xFF))

    @property
    def curve_name(self) -> None:
        return None

    def __reduce__(self) -> tuple[Callable[[Sizes], Operation], tuple[Sizes]]:
        return custom_operation, (self.sizes,)

    def parse(self, role: Role, value: Value, what: str) -> bytes:
        return parse_hex(value, self.size(role), what, f"the bytes of all {role} buffers, in their order")

    def parse_public_key(self, value: Value, what: str) -> bytes:
        return parse_hex(value, _FINGERPRINT_BYTES, what)

    def draw(self, role: Role, random: Rows) -> Rows:
        return random

    def edge_cases(self, role: Role) -> Mapping[str, bytes]:
        size = self.size(role)
        if not size:
            return {}
        return {
            "zero": bytes(size),
            "all bits set": b"\xff" * size,
            "even bits set": b"\x55" * size,
            "odd bits set": b"\xaa" * size,
            "only the first bit set": b"\1" + bytes(size - 1),
            "only the last bit set": bytes(size - 1) + b"\x80",
        }

    def reference(self, keys: Rows, points: Rows) -> Rows:
        return np.zeros((*np.broadcast_shapes(len(keys), len(points)), self.size("output")), np.uint8)

    def has_reference(self, points: Rows) -> Mask:
        return np.zeros(len(points), np.bool_)

    def public_key(self, key: bytes) -> bytes:
        """No public key is known, so a hash tells captures of one key from those of another."""
        return hashlib.blake2b(key, digest_size=_FINGERPRINT_BYTES, person=b"ladderlab key").digest()


@cache
def custom_operation(sizes: Sizes) -> Operation:
    """The one operation of these sizes."""
    return _Custom(sizes)
