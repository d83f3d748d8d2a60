"""What a chip is expected to leak of a field element: weights of its words, and of their products."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Floats
from ladderlab.core.ladder import Ladder, StepValues

WORD_BITS = (8, 16, 32)
"""The sizes of word that are tried: those of the AVR, the MSP430 and the Cortex-M."""

Words = NDArray[np.unsignedinteger[Any]]

_ONES = np.array([bin(byte).count("1") for byte in range(256)], np.uint8)


class Limbs(NamedTuple):
    """A way to hold a value in 32-bit limbs that have room for carries."""

    radix: float
    """Limb i starts at bit ceil(i radix)."""
    is_signed: bool
    """Whether carries are rounded, so that each limb lies around zero."""

    def of(self, packed: Words) -> Words:
        """The limbs of values that are given as bytes along the last axis."""
        bits = np.unpackbits(packed, axis=-1, bitorder="little")
        edges = [ceil(index * self.radix) for index in range(int(bits.shape[-1] / self.radix) + 1)]
        limbs, carry = [], np.zeros(bits.shape[:-1], np.int64)
        for low, high in pairwise(edges):
            limb = bits[..., low:high] @ (1 << np.arange(high - low)) + carry
            if self.is_signed:
                carry = (limb + (1 << high - low - 1)) >> high - low
            limbs.append(limb - (carry << high - low))
        return np.stack(limbs, axis=-1).astype("<u4")


LIMBS = (Limbs(25.5, is_signed=True), Limbs(25.5, is_signed=False))
"""Those of ref10 and Monocypher, and of donna and fiat-crypto. Other limbs are found by their bytes."""


def words_of(
    ladder: Ladder,
    steps: Sequence[StepValues],
    names: Sequence[str],
    bits: int = 8,
    limbs: Limbs | None = None,
) -> Words:
    """The words of the named values, as steps x names x words, the lowest word first.

    Without `limbs`, the values are packed.
    """
    size, places = ladder.value_bytes, [ladder.values.index(name) for name in names]
    data = b"".join([step[at].to_bytes(size, "little") for step in steps for at in places])
    packed = np.frombuffer(data, np.uint8).reshape(len(steps), len(names), -1)
    return (limbs.of(packed) if limbs else packed).view(f"<u{bits // 8}")


def weights(words: Words) -> Floats:
    """The Hamming weight of each word, with a row for each step."""
    ones = _ONES[np.ascontiguousarray(words).view(np.uint8)].reshape(len(words), -1, words.itemsize)
    return ones @ np.ones(words.itemsize, np.float32)


def distances(words: Words) -> Floats:
    """The bits that flip on a bus that carries one word after the other."""
    return weights(words[..., 1:] ^ words[..., :-1])


def square_products(words: Words) -> Floats:
    """The weights of the word products of a schoolbook squaring."""
    left, right = np.triu_indices(words.shape[-1])
    wide = words.astype(f"<u{2 * words.itemsize}")
    return weights(wide[..., left] * wide[..., right])
