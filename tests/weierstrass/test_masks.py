"""The assessment of the masks finds the same flaws on the Weierstrass curves as on X25519."""

import pytest

from support import masks

pytestmark = pytest.mark.slow


def start(code):
    return (
        "start",
        f"void ladder_start(ladder *l) {{ fe *z = &l->z; {code} fe_mul(&l->doubled.x, &l->x, z); }}",
    )


CONSTANT = start("state = 1; expand(z->bytes, sizeof *z); fe_make_nonzero(z);")
FLAWED = {
    "drawn once": ("reused", "rand", start("if (!calls++) draw(&kept); *z = kept;")),
    "one byte": ("weak", "rand", start("fe_set(z, 0); random_bytes(z->bytes, 1); z->bytes[1] = 1;")),
    "constant beside a swap in shares": ("unseeded", "lean", CONSTANT),
    "not used": ("unused", "rand", start("draw(z); draw(&kept);")),
    "constant swap mask": ("unseeded", "rand", masks.split("memset(masks, 0xa5, sizeof masks);")),
    "short swap mask": ("unmasked", "rand", masks.split("random_bytes(masks, 2);")),
}
"""The kind of flaw, the variant that is extended, and its new part."""


@pytest.mark.parametrize("name", FLAWED)
def test_a_planted_flaw_is_named_at_its_file(name, tmp_path):
    kind, extends, part = FLAWED[name]
    result = masks.assess(
        curve="p160", variant=masks.variant(tmp_path, extends, part), validate=True, runs=96
    )
    assert result.outcome == "leaks"
    assert [(each.place.file.rpartition("/")[2], each.place.kind) for each in result.places] == [
        ("planted.c", kind)
    ]


@pytest.mark.parametrize(("curve", "variant"), [("p160", "rand"), ("p160", "lean"), ("p160", "hardened")])
def test_the_built_in_masks_pass(curve, variant):
    assert masks.assess(curve=curve, variant=variant, validate=True, runs=96).outcome == "nothing found"


def test_a_factor_of_one_in_montgomery_form_claims_no_mask(tmp_path):
    variant = masks.variant(tmp_path, "base", masks.split("random_bytes(masks, sizeof masks);"))
    assert masks.assess(curve="p192", variant=variant, runs=96).outcome == "nothing found"
