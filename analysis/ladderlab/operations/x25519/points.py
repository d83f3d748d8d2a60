"""The curve v² = u³ + A·u² + u, and its special points."""

from ladderlab.operations.x25519.encoding import decode_point, encode

P = 2**255 - 19
A = 486662
ORDER = 2**252 + 27742317777372353535851937790883648493
"""Of the base point. The curve has 8 times as many points."""
TWIST_ORDER = (2 * (P + 1) - 8 * ORDER) // 4
"""The large prime of the twist, which has 4 times as many points."""

BASE_POINT = encode(9)

LOW_ORDER_POINTS = tuple(
    encode(u)
    for u in (
        0,
        1,
        P - 1,
        325606250916557431795983626356110631294008115727848805560023387167927233504,
        39382357235489614581723060781553021112529911719440698176882885853963445705823,
        P,
        P + 1,
    )
)
"""Every encoding, with bit 255 clear, that X25519 takes to zero whatever the key."""


def on_curve(point: bytes | int) -> bool:
    """Whether the point lies on the curve rather than only on its twist."""
    u = point if isinstance(point, int) else decode_point(point)
    return pow(u * (u * u + A * u + 1), (P - 1) // 2, P) != P - 1
