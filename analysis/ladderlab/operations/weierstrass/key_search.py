"""Finds the key behind a scalar that is nearly right. The public key's y gives the key its sign."""

from collections.abc import Iterator, Sequence

from ladderlab.operations.meet_in_the_middle import corrections
from ladderlab.operations.weierstrass.curves import Curve
from ladderlab.operations.weierstrass.encoding import decode_point, encode_key


def keys_near(
    curve: Curve, scalar: int, changes: Sequence[int], public_key: bytes
) -> Iterator[tuple[list[int], bytes]]:
    """Each choice of `changes`, by index, that turns `scalar` into ±k modulo n, and the key k."""
    public, order = decode_point(public_key), curve.order
    if not curve.contains(public):
        return
    later = []
    for chosen in corrections(curve.times_base, public, scalar, changes):
        rest = (scalar + sum(changes[index] for index in chosen)) % order
        key = encode_key(curve, rest if curve.times_base(rest) == public else order - rest)
        if 2 * rest < order:
            yield chosen, key
        else:
            # For a small k, both rn + k and rn - k may be in reach. Our firmware runs the first.
            later.append((chosen, key))
    yield from later
