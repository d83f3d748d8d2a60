"""What a chip is expected to leak of a field element: weights of its words, and of their products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Floats
from ladderlab.core.ladder import Ladder, StepValues

WORD_BITS = (8, 16, 32)
"""The sizes of word that are tried: those of the AVR, the MSP430 and the Cortex-M."""

Words = NDArray[np.unsignedinteger[Any]]

_ONES = np.array([bin(byte).count("1") for byte in range(256)], np.uint8)


def words_of(ladder: Ladder, steps: Sequence[StepValues], names: Sequence[str], bits: int = 8) -> Words:
    """The words of the named values, as steps x names x words, the lowest word first."""
    size, places = ladder.value_bytes, [ladder.values.index(name) for name in names]
    data = b"".join([step[at].to_bytes(size, "little") for step in steps for at in places])
    return np.frombuffer(data, f"<u{bits // 8}").reshape(len(steps), len(names), -1)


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
