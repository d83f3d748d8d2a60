"""Whole points of the curve, with both coordinates. Attacks add these where a ladder cannot."""

from __future__ import annotations

from functools import cache

from ladderlab.operations.x25519.points import ORDER, A, P

Point = tuple[int, int] | None
"""Affine, on the Montgomery curve. None is the neutral element."""


def lift(u: int) -> Point:
    """One of the two points with this u-coordinate, or None if it is on the twist."""
    square = u * (u * u + A * u + 1) % P
    root = pow(square, (P + 3) // 8, P)
    if root * root % P != square:
        root = root * pow(2, (P - 1) // 4, P) % P
    return (u % P, root) if root * root % P == square else None


def negate(point: Point) -> Point:
    return None if point is None else (point[0], -point[1] % P)


def add(first: Point, second: Point) -> Point:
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


def add_to_all(points: list[Point], other: Point) -> list[Point]:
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
            sums.append(add(point, other))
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
    table, power = [], lift(9)
    for _ in range(64):
        row: list[Point] = [None]
        for _ in range(16):
            row.append(add(row[-1], power))
        power = row.pop()
        table.append(row)
    return table


def times_base(scalar: int) -> Point:
    total, size = None, abs(scalar) % ORDER
    for index, row in enumerate(_base_multiples()):
        total = add(total, row[size >> 4 * index & 15])
    return negate(total) if scalar < 0 else total


def times(scalar: int, point: Point) -> Point:
    """A multiple of any point. The scalar is not negative."""
    total = None
    for bit in f"{scalar:b}":
        total = add(total, total)
        if bit == "1":
            total = add(total, point)
    return total
