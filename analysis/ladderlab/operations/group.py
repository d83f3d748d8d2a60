"""The group law on whole points, with both coordinates. Attacks add these where a ladder cannot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

Point = tuple[int, int] | None
"""The affine x and y. None is the point at infinity."""


@dataclass(frozen=True)
class Group:
    """The points of y^2 = x^3 + a2 x^2 + a4 x + a6 modulo p. The formulas do not need a6."""

    p: int
    a2: int
    a4: int

    def negate(self, point: Point) -> Point:
        return None if point is None else (point[0], -point[1] % self.p)

    def add(self, first: Point, second: Point) -> Point:
        if first is None or second is None:
            return first or second
        (x1, y1), (x2, y2), p = first, second, self.p
        if x1 == x2 and (y1 + y2) % p == 0:
            return None
        rise, run = ((3 * x1 + 2 * self.a2) * x1 + self.a4, 2 * y1) if x1 == x2 else (y2 - y1, x2 - x1)
        return self._along(rise * pow(run, -1, p) % p, x1, y1, x2)

    def add_to_all(self, points: Sequence[Point], other: Point) -> list[Point]:
        """Each point plus `other`, with one inversion for all of them."""
        if other is None:
            return list(points)
        (x2, y2), p = other, self.p
        products, product = [], 1
        for point in points:
            products.append(product)
            if point is not None and point[0] != x2:
                product = product * (x2 - point[0]) % p
        inverse = pow(product, -1, p)
        sums: list[Point] = []
        for point, before in zip(reversed(points), reversed(products), strict=True):
            if point is None or point[0] == x2:
                sums.append(self.add(point, other))
                continue
            x1, y1 = point
            sums.append(self._along((y2 - y1) * (inverse * before % p) % p, x1, y1, x2))
            inverse = inverse * (x2 - x1) % p
        return sums[::-1]

    def times(self, scalar: int, point: Point) -> Point:
        """A multiple of any point, by doubling and adding. The scalar is not negative."""
        total = None
        for bit in f"{scalar:b}":
            total = self.add(total, total)
            if bit == "1":
                total = self.add(total, point)
        return total

    def _along(self, slope: int, x1: int, y1: int, x2: int) -> Point:
        """The sum of two points, given the slope of the line through them."""
        x3 = (slope * slope - self.a2 - x1 - x2) % self.p
        return x3, (slope * (x1 - x3) - y1) % self.p


@dataclass(frozen=True)
class Multiples:
    """The multiples of one point, from a table."""

    group: Group
    point: Point
    order: int

    @cached_property
    def _table(self) -> list[list[Point]]:
        """Row i holds the multiples 0 to 15 of 16^i times the point."""
        table, power = [], self.point
        for _ in range(0, self.order.bit_length(), 4):
            row: list[Point] = [None]
            for _ in range(16):
                row.append(self.group.add(row[-1], power))
            power = row.pop()
            table.append(row)
        return table

    def __call__(self, scalar: int) -> Point:
        total, size = None, abs(scalar) % self.order
        for index, row in enumerate(self._table):
            total = self.group.add(total, row[size >> 4 * index & 15])
        return self.group.negate(total) if scalar < 0 else total
