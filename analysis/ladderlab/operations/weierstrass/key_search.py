"""Finds the key behind a scalar that is nearly right. The public key's y gives the key its sign."""

from collections.abc import Iterator, Sequence

from ladderlab.core.arrays import as_rows
from ladderlab.operations.meet_in_the_middle import corrections
from ladderlab.operations.weierstrass.bulk import multiples
from ladderlab.operations.weierstrass.curves import Curve
from ladderlab.operations.weierstrass.encoding import decode_point, encode_key, encode_point


def keys_near(
    curve: Curve, scalar: int, changes: Sequence[int], public_key: bytes
) -> Iterator[tuple[list[int], bytes]]:
    """Each choice of `changes`, by index, that turns `scalar` into ±k modulo n, and the key k."""
    public, order = decode_point(public_key), curve.order
    if not curve.contains(public):
        return
    later, base = [], as_rows([encode_point(curve, curve.base)])
    for chosen in corrections(curve.times_base, public, scalar, changes) if changes else [[]]:
        rest = (scalar + sum(changes[index] for index in chosen)) % order
        reached = decode_point(multiples(curve, as_rows([encode_key(curve, rest)]), base).tobytes())
        if reached not in (public, curve.negative(public)):
            continue
        key = encode_key(curve, rest if reached == public else order - rest)
        if 2 * rest < order:
            yield chosen, key
        else:
            # For a small k, both rn + k and rn - k may be in reach. Our firmware runs the first.
            later.append((chosen, key))
    yield from later
