"""Puts a term of the power model, and the values behind it, into words."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.cause.watching import Change, Watched
from ladderlab.core.arrays import Mask

Bits = NDArray[np.uint8]

_BUSES = {
    "operand_a": "the first operand bus",
    "operand_b": "the second operand bus",
    "port_a": "the first operand port",
    "port_b": "the second operand port",
    "multiplier_a": "the multiplier's first input",
    "multiplier_b": "the multiplier's second input",
    "result_low": "the result bus",
    "result_high": "the upper result bus",
    "address": "the address bus",
    "memory": "the memory bus",
    "load": "the load bus",
    "store": "the store bus",
    "ram_word": "the RAM's word bus",
}
_VARIES = "a value that varies"
_FEW = 2
"""So many values are spelt out: those of a bit, or of a mask."""


def weight_term(term: str) -> str:
    """The term that counts the bits which are set in the new value that `term` is about."""
    bus = term.rpartition("_")[0]
    return {"register": term, "cell": "store_ones"}.get(bus, f"{bus}_ones")


def explanation(
    term: str, history: Bits, watched: Watched, bits: Bits, groups: Mask, width: int, order: int
) -> str:
    """What happens at a leak, and by how many bits the groups differ there.

    `history` is 2 x runs x cycles, up to the leak's: the counts of `term`, and those of its `weight_term`.
    `bits` is the count at the leak in all the runs that were looked at, and `groups` has their groups.
    """
    (bus, _, kind), (counted, ones) = term.rpartition("_"), history
    new = _by_weight(ones[:, -1], width)
    if bus == "register":
        event = _overwritten(watched.changes, counted[:, -1], width)
    elif bus == "cell":
        event = f"a word of RAM is overwritten with {new}"
    elif kind == "ones":
        event = f"{_BUSES[bus]} carries {new}"
    else:
        # A bus that neither flips nor shows a set bit was not driven, or holds zero still.
        driven = np.flatnonzero(history[:, :, :-1].any(axis=(0, 1)))
        old = _by_weight(ones[:, driven[-1]], width) if len(driven) else "its last value"
        event = f"{_BUSES[bus]} changes from {old} to {'another' if old == new == _VARIES else new}"
    first, second = (_spread(bits[group], order) for group in (~groups, groups))
    return f"{event} (bits {'set' if kind == 'ones' else 'flipped'}: {first} against {second})"


def _spread(bits: Bits, order: int) -> str:
    if (bits == bits[0]).all():
        return str(bits[0])
    return f"{bits.mean():.1f}" if order == 1 else f"{bits.mean():.1f} +/- {bits.std(ddof=1):.1f}"


def _hex(value: int, width: int) -> str:
    return f"0x{value:0{width // 4}x}"


def _by_weight(ones: Bits, width: int) -> str:
    """A value of which only the number of set bits is known."""
    weights = np.unique(ones).tolist()
    if set(weights) <= {0, width}:
        return " or ".join(_hex((1 << weight) - 1, width) for weight in weights)
    if len(weights) > _FEW:
        return _VARIES
    return f"a value with {' or '.join(map(str, weights))} {'bit' if weights[-1] == 1 else 'bits'} set"


def _by_value(values: Sequence[int], width: int) -> str:
    """Only a bit or a mask is spelt out. Any other value could be a part of the user's key."""
    distinct = sorted(set(values))
    if set(distinct) <= {0, 1, (1 << width) - 1}:
        return " or ".join(_hex(value, width) for value in distinct)
    if len(distinct) > _FEW:
        return _VARIES
    return "a constant" if len(distinct) == 1 else "one of two values"


def _overwritten(changes: list[Change], flips: Bits, width: int) -> str:
    """Of the registers that an instruction changes, the one to three whose flips are those of this cycle."""
    distances = [
        np.array([(old ^ new).bit_count() for old, new in zip(change.before, change.after, strict=True)])
        for change in changes
    ]
    alone = [(index,) for index in range(len(changes))]
    pairs = [(first, second) for (second,) in alone for first in range(second)]
    for chosen in (*alone, *pairs, *combinations(range(len(changes)), 3)):
        total = np.sum([distances[index] for index in chosen], axis=0)
        if np.array_equal(total, flips[: len(total)]):
            return "; ".join(
                f"{name} is overwritten: {_by_value(before, width)}, then {_by_value(after, width)}"
                for name, before, after in (changes[index] for index in chosen)
            )
    return "a register is overwritten"
