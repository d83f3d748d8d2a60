"""Keys and points as RFC 7748 writes them: 32 bytes, least significant first."""


def clamp(key: bytes) -> bytes:
    """The key as X25519 uses it: bit 254 set; bits 0, 1, 2 and 255 clear."""
    return bytes([key[0] & 248, *key[1:31], key[31] & 127 | 64])


def decode_point(point: bytes) -> int:
    """The u-coordinate without bit 255. It is not reduced, as firmware does not reduce it."""
    return int.from_bytes(point, "little") & (1 << 255) - 1


def encode(value: int) -> bytes:
    return value.to_bytes(32, "little")
