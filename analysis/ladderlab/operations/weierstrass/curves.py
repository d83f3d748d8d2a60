"""The curves y^2 = x^3 - 3x + b of SEC 2, and their group law on integers. Each has a prime order."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

from ladderlab.operations.group import Group, Multiples

Point = tuple[int, int]
"""The affine x and y. Where None is allowed, it is the point at infinity."""


@dataclass(frozen=True)
class Curve:
    name: str
    aliases: tuple[str, ...]
    p: int
    b: int
    order: int
    base: Point

    @property
    def bits(self) -> int:
        return self.p.bit_length()

    @property
    def element_bytes(self) -> int:
        return self.bits // 8

    @property
    def key_bytes(self) -> int:
        """The order of secp160r1 has 161 bits, so its keys take a byte more than its coordinates."""
        return -(-self.order.bit_length() // 8)

    @property
    def radix(self) -> int:
        """Firmware holds every field element times this, modulo p: that is its Montgomery form."""
        return 1 << self.bits

    def y_squared(self, x: int) -> int:
        return (x * x * x - 3 * x + self.b) % self.p

    def contains(self, point: Point) -> bool:
        return pow(point[1], 2, self.p) == self.y_squared(point[0])

    def lift(self, x: int, parity: int = 0) -> Point | None:
        """The point with this x whose y has this lowest bit. It is None if x lies on the twist."""
        y = square_root(self.y_squared(x), self.p)
        return None if y is None else (x, y if y & 1 == parity else self.p - y)

    def negative(self, point: Point) -> Point:
        return point[0], -point[1] % self.p

    @cached_property
    def group(self) -> Group:
        return Group(self.p, a2=0, a4=-3)

    @cached_property
    def times_base(self) -> Multiples:
        return Multiples(self.group, self.base, self.order)

    def add(self, first: Point | None, second: Point | None) -> Point | None:
        return self.group.add(first, second)

    def multiply(self, scalar: int, point: Point | None) -> Point | None:
        """The multiple of a point of the curve."""
        return self.group.times(scalar % self.order, point)


def square_root(square: int, p: int) -> int | None:
    """A square root modulo the prime p, by the method of Tonelli and Shanks. It is None if there is none."""
    if square % p == 0:
        return 0
    if pow(square, p >> 1, p) != 1:
        return None
    twos = ((p - 1) & (1 - p)).bit_length() - 1
    odd = p >> twos
    root, excess = pow(square, odd + 1 >> 1, p), pow(square, odd, p)
    unit = pow(non_square(p), odd, p) if twos > 1 else 1
    # root^2 = square * excess throughout, and each round lowers the order of the excess, a power of two.
    while excess != 1:
        power, doublings = excess, 0
        while power != 1:
            power, doublings = power * power % p, doublings + 1
        factor = pow(unit, 1 << twos - doublings - 1, p)
        twos, unit = doublings, factor * factor % p
        root, excess = root * factor % p, excess * unit % p
    return root


def non_square(p: int) -> int:
    """The least number that is no square modulo the prime p."""
    return next(number for number in count(2) if pow(number, p >> 1, p) != 1)


CURVES = (
    Curve(
        "secp160r1",
        ("p160",),
        p=2**160 - 2**31 - 1,
        b=0x1C97BEFC54BD7A8B65ACF89F81D4D4ADC565FA45,
        order=0x0100000000000000000001F4C8F927AED3CA752257,
        base=(0x4A96B5688EF573284664698968C38BB913CBFC82, 0x23A628553168947D59DCC912042351377AC5FB32),
    ),
    Curve(
        "secp192r1",
        ("p192", "nistp192", "prime192v1"),
        p=2**192 - 2**64 - 1,
        b=0x64210519E59C80E70FA7E9AB72243049FEB8DEECC146B9B1,
        order=0xFFFFFFFFFFFFFFFFFFFFFFFF99DEF836146BC9B1B4D22831,
        base=(
            0x188DA80EB03090F67CBF20EB43A18800F4FF0AFD82FF1012,
            0x07192B95FFC8DA78631011ED6B24CDD573F977A11E794811,
        ),
    ),
    Curve(
        "secp224r1",
        ("p224", "nistp224"),
        p=2**224 - 2**96 + 1,
        b=0xB4050A850C04B3ABF54132565044B0B7D7BFD8BA270B39432355FFB4,
        order=0xFFFFFFFFFFFFFFFFFFFFFFFFFFFF16A2E0B8F03E13DD29455C5C2A3D,
        base=(
            0xB70E0CBD6BB4BF7F321390B94A03C1D356C21122343280D6115C1D21,
            0xBD376388B5F723FB4C22DFE6CD4375A05A07476444D5819985007E34,
        ),
    ),
    Curve(
        "secp256r1",
        ("p256", "nistp256", "prime256v1"),
        p=2**256 - 2**224 + 2**192 + 2**96 - 1,
        b=0x5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B,
        order=0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551,
        base=(
            0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296,
            0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5,
        ),
    ),
)
