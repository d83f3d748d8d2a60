"""The host's model of the target's random generator (targets/common/random.c)."""

import struct

_CONSTANT = struct.unpack("<4I", b"expand 32-byte k")
_COLUMNS = ((0, 4, 8, 12), (1, 5, 9, 13), (2, 6, 10, 14), (3, 7, 11, 15))
_DIAGONALS = ((0, 5, 10, 15), (1, 6, 11, 12), (2, 7, 8, 13), (3, 4, 9, 14))
_WORD = 0xFFFFFFFF


def stream(seed: bytes, size: int) -> bytes:
    """The first `size` bytes that a run draws: ChaCha20 (RFC 8439) under the seed, with a zero nonce."""
    key = struct.unpack("<8I", seed)
    return b"".join(_block((*_CONSTANT, *key, counter, 0, 0, 0)) for counter in range(-(-size // 64)))[:size]


def _block(start: tuple[int, ...]) -> bytes:
    x = list(start)
    for a, b, c, d in (_COLUMNS + _DIAGONALS) * 10:
        for total, term, mixed, count in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
            x[total] = (x[total] + x[term]) & _WORD
            word = x[mixed] ^ x[total]
            x[mixed] = (word << count | word >> (32 - count)) & _WORD
    return struct.pack("<16I", *((word + first) & _WORD for word, first in zip(x, start, strict=True)))
