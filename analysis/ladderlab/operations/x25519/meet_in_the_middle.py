"""Corrects up to about 32 doubtful swap bits against the public key, by meeting in the middle.

Write each key bit as a digit ±1. A wrong swap bit negates all digits after it, so the doubtful bits cut the
scalar into segments of known value and unknown sign. The right signs make the segments' multiples of the base
point sum to a point that the public key gives. Half of the segments go to each side of that equation.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from ladderlab.operations.x25519.points import ORDER, A, P

Point = tuple[int, int] | None
"""Affine, on the Montgomery curve. None is the neutral element."""


def _lift(u: int) -> Point:
    """One of the two points with this u-coordinate, or None if it is on the twist."""
    square = u * (u * u + A * u + 1) % P
    root = pow(square, (P + 3) // 8, P)
    if root * root % P != square:
        root = root * pow(2, (P - 1) // 4, P) % P
    return (u % P, root) if root * root % P == square else None


def _negate(point: Point) -> Point:
    return None if point is None else (point[0], -point[1] % P)


def _add(first: Point, second: Point) -> Point:
    if first is None or second is None:
        return first or second
    (x1, y1), (x2, y2) = first, second
    if x1 != x2:
        slope = (y2 - y1) * pow(x2 - x1, -1, P) % P
    elif (y1 + y2) % P:
        slope = (3 * x1 * x1 + 2 * A * x1 + 1) * pow(2 * y1, -1, P) % P
    else:
        return None
    x3 = (slope * slope - A - x1 - x2) % P
    return x3, (slope * (x1 - x3) - y1) % P


def _add_to_all(points: list[Point], other: Point) -> list[Point]:
    """With one inversion for all of them."""
    if other is None:
        return list(points)
    x2, y2 = other
    products, product = [], 1
    for point in points:
        products.append(product)
        if point is not None and point[0] != x2:
            product = product * (x2 - point[0]) % P
    inverse = pow(product, -1, P)
    sums: list[Point] = []
    for point, before in zip(reversed(points), reversed(products), strict=True):
        if point is None or point[0] == x2:
            sums.append(_add(point, other))
            continue
        x1, y1 = point
        slope = (y2 - y1) * (inverse * before % P) % P
        inverse = inverse * (x2 - x1) % P
        x3 = (slope * slope - A - x1 - x2) % P
        sums.append((x3, (slope * (x1 - x3) - y1) % P))
    return sums[::-1]


@cache
def _base_multiples() -> list[list[Point]]:
    """Row i holds the multiples 0 to 15 of 16^i times the base point."""
    table, power = [], _lift(9)
    for _ in range(64):
        row: list[Point] = [None]
        for _ in range(16):
            row.append(_add(row[-1], power))
        power = row.pop()
        table.append(row)
    return table


def _times_base(scalar: int) -> Point:
    total, size = None, abs(scalar) % ORDER
    for index, row in enumerate(_base_multiples()):
        total = _add(total, row[size >> 4 * index & 15])
    return _negate(total) if scalar < 0 else total


def _subset_sums(start: Point, terms: Sequence[Point]) -> list[Point]:
    """Entry m is `start` plus the terms whose bits are set in m."""
    sums = [start]
    for term in terms:
        sums += _add_to_all(sums, term)
    return sums


def corrections(public_u: int, scalar: int, changes: Sequence[int]) -> Iterator[list[int]]:
    """Each choice of `changes`, by index, whose sum with `scalar` takes the base point to `public_u`."""
    if (public := _lift(public_u)) is None:
        return
    half = (len(changes) + 1) // 2
    near, far = changes[:half], changes[half:]
    sums = _subset_sums(_times_base(scalar), [_times_base(change) for change in near])
    table = {point: mask for mask, point in enumerate(sums)}
    terms = [_times_base(-change) for change in far]
    for goal in (public, _negate(public)):
        for far_mask, point in enumerate(_subset_sums(goal, terms)):
            if point in table:
                mask = table[point] | far_mask << half
                yield [index for index in range(len(changes)) if mask >> index & 1]
