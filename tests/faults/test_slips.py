"""A slip is predicted from the public key and the last swap bits. A whole ladder that slips must agree."""

import pytest

from ladderlab.operations.x25519 import X25519, P, encode, swap_bits

LADDER = X25519.ladder
KEYS = [X25519.known_answer.key, encode(2**200 + 2**5), encode(2**100 + 2**6 + 2**5), encode(2**7), bytes(32)]


def slipping_ladder(key, slipping, slip):
    """RFC 7748's ladder on the base point, on coordinates that are not 1."""
    x2, z2, x3, z3 = 12345, 0, 9 * 777, 777
    for step, bit in enumerate(swap_bits(key)):
        now = slip if step == slipping else None
        if (bit == "1" and now != "swap dropped") != (now == "swap inverted"):
            x2, z2, x3, z3 = x3, z3, x2, z2
        if now == "step dropped":
            continue
        aa, bb, da, cb = (x2 + z2) ** 2, (x2 - z2) ** 2, (x3 - z3) * (x2 + z2), (x3 + z3) * (x2 - z2)
        e = aa - bb
        wrong = {"z2 = e·aa": aa, "z2 = e·bb": bb, "z2 = 121665·e²": 121665 * e, "z2 = 121666·e²": 121666 * e}
        f = wrong.get(now, aa + 121665 * e)
        x2, z2, x3, z3 = aa * bb % P, e * f % P, (da + cb) ** 2 % P, 9 * (da - cb) ** 2 % P
    return encode(x2 * pow(z2, -1, P) % P)


@pytest.mark.parametrize("slip", LADDER.slips)
def test_the_true_ending_gives_the_output_up_to_its_blind_spot(slip):
    for key in KEYS:
        for left in (5, 6, 8):
            true = swap_bits(key)[-left:]
            spot = LADDER.blind_spot(true)
            twin = true if spot is None else true[:spot] + "10"[int(true[spot])] + true[spot + 1 :]
            outputs = LADDER.slipped_outputs(slip, [true, twin], X25519.public_key(key))
            assert slipping_ladder(key, 255 - left, slip) in outputs


def test_no_other_ending_gives_it():
    key, slip = KEYS[0], LADDER.slips[0]
    endings = [f"{number:07b}" for number in range(128)]
    found = LADDER.slipped_outputs(slip, endings, X25519.public_key(key))[slipping_ladder(key, 248, slip)]
    true = swap_bits(key)[-7:]
    # This slip comes after the swap of its own step, whose bit it therefore does not tell.
    differing = {place for ending in found for place in range(7) if ending[place] != true[place]}
    assert len(found) == 2
    assert differing <= {0, LADDER.blind_spot(true)}
