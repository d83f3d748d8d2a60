"""Corrects up to about 32 doubtful swap bits against the public key, by meeting in the middle.

Write each key bit as a digit ±1. A wrong swap bit negates all digits after it, so the doubtful bits cut the
scalar into segments of known value and unknown sign. The right signs make the segments' multiples of the base
point sum to a point that the public key gives. Half of the segments go to each side of that equation.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ladderlab.operations.group import Group, Multiples, Point


def _subset_sums(group: Group, start: Point, terms: Sequence[Point]) -> list[Point]:
    """Entry m is `start` plus the terms whose bits are set in m."""
    sums = [start]
    for term in terms:
        sums += group.add_to_all(sums, term)
    return sums


def corrections(
    times_base: Multiples, public: Point, scalar: int, changes: Sequence[int]
) -> Iterator[list[int]]:
    """Each choice of `changes`, by index, whose sum with `scalar` takes the base point to ±`public`."""
    if public is None:
        return
    group, half = times_base.group, (len(changes) + 1) // 2
    near, far = changes[:half], changes[half:]
    sums = _subset_sums(group, times_base(scalar), [times_base(change) for change in near])
    table = {point: mask for mask, point in enumerate(sums)}
    terms = [times_base(-change) for change in far]
    for goal in (public, group.negate(public)):
        for far_mask, point in enumerate(_subset_sums(group, goal, terms)):
            if point in table:
                mask = table[point] | far_mask << half
                yield [index for index in range(len(changes)) if mask >> index & 1]
