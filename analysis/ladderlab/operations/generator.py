"""The host's model of the target's random generator (targets/common/random.c)."""

from cryptography.hazmat.primitives.ciphers import Cipher
from cryptography.hazmat.primitives.ciphers.algorithms import ChaCha20


def stream(seed: bytes, size: int) -> bytes:
    """The first `size` bytes that a run draws: ChaCha20 (RFC 8439) under the seed, with a zero nonce."""
    return Cipher(ChaCha20(seed, bytes(16)), None).encryptor().update(bytes(size))
