"""Checks the arrays of a fit, and counts the set bits of bus words."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.signal.inputs import checked, real_array, require_shape

FEWEST_RUNS = 20
FEWEST_CYCLES = 32
MOST_TERMS = 64
MOST_CYCLES = 100_000
MOST_VALUES = 1 << 28
"""A fit holds a few arrays of this size at once, which take several GiB together."""

_WORD_BITS = 32
_BITS_IN_BYTE = np.array([byte.bit_count() for byte in range(256)], np.uint8)


def checked_samples(samples: ArrayLike) -> NDArray[Any]:
    """The samples as runs x cycles x phases. A table of runs x cycles has one phase."""
    if math.prod(shape := getattr(samples, "shape", ())) > MOST_VALUES:
        raise _too_large(f"{option('samples')} of the shape {shape}")
    array = real_array("samples", samples)
    if array.ndim == 2:
        array = array[:, :, None]
    require_shape("samples", array.shape, run=FEWEST_RUNS, cycle=FEWEST_CYCLES, phase=1)
    return array


def checked_cycles(cycles: ArrayLike) -> Indices:
    """Each slot's predicted cycle."""
    array = checked("cycles", cycles, slot=2).astype(np.float64)
    if (array != np.round(array)).any() or np.abs(array).max() > 2**53:
        raise InputError(f"{option('cycles')} must hold whole numbers of cycles")
    if (falls := np.flatnonzero(np.diff(array) < 0)).size:
        raise InputError(
            f"{option('cycles')} must be in the order of execution, "
            f"but slot {falls[0] + 1} comes before slot {falls[0]}"
        )
    return array.astype(np.intp)


def checked_tables(
    keyword: str, tables: Mapping[str, ArrayLike], samples: NDArray[Any], cycles: Indices
) -> dict[str, NDArray[Any]]:
    """Each name's table of runs x slots, if all of them fit the samples, the cycles and the memory."""
    if not (isinstance(tables, Mapping) and tables):
        raise InputError(f"{option(keyword)} must map at least one name to an array of runs x slots")
    _require_room(keyword, len(tables), samples, cycles)
    arrays = {name: real_array(f"{keyword}[{name!r}]", table) for name, table in tables.items()}
    for name, array in arrays.items():
        if array.shape != (len(samples), len(cycles)):
            raise InputError(
                f"{option(f'{keyword}[{name!r}]')} must be an array of runs x slots, but its shape is "
                f"{array.shape}: {option('samples')} has {len(samples):,} runs, "
                f"and {option('cycles')} has {len(cycles):,} slots"
            )
    return arrays


def _require_room(keyword: str, terms: int, samples: NDArray[Any], cycles: Indices) -> None:
    if terms > MOST_TERMS:
        raise InputError(f"{option(keyword)} has {terms:,} names, and a fit takes {MOST_TERMS} at most")
    runs, measured, _ = samples.shape
    length = max(measured, len(cycles), int(cycles[-1] - cycles[0]))
    if length > MOST_CYCLES:
        raise InputError(
            f"the runs span {length:,} cycles or slots, and a fit takes {MOST_CYCLES:,} at most: "
            "give a few thousand cycles of each run"
        )
    if runs * length * terms > MOST_VALUES:
        raise _too_large(f"{runs:,} runs of {length:,} cycles with {terms} buses")


def _too_large(what: str) -> InputError:
    return InputError(
        f"{what} are too large to fit: runs x cycles x the number of buses, or of phases, may be "
        f"{MOST_VALUES:,} at most. A few hundred runs of a few thousand cycles suffice"
    )


def set_bits(name: str, words: NDArray[Any]) -> NDArray[np.uint8]:
    """How many bits are set in each 32-bit word. A negative number counts as its two's complement."""
    bus = option(f"buses[{name!r}]")
    if words.dtype.kind == "f" and (words != np.round(words)).any():
        raise InputError(f"{bus} must hold 32-bit words, but holds fractions")
    low, high = int(words.min()), int(words.max())
    if low < -(1 << (_WORD_BITS - 1)) or high >= 1 << _WORD_BITS:
        raise InputError(f"{bus} must hold 32-bit words, but its values run from {low:,} to {high:,}")
    whole = words.astype(np.int64).astype(np.uint32, order="C")
    return _BITS_IN_BYTE[whole[..., None].view(np.uint8)].sum(axis=-1, dtype=np.uint8)
