"""Small firmware with flawed or unusual masks."""

from pathlib import Path

import ladderlab
from ladderlab.assessments.masks.assessment import Masks
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers

ZOO = Path(__file__).resolve().parents[1] / "zoo"

_HEAD = """#include <string.h>
#include "ladder.h"
#include "random.h"
#define UNUSED __attribute__((unused))
static UNUSED uint32_t calls, state;
static UNUSED fe kept;
static UNUSED uint8_t masks[SCALAR_BYTES];
static UNUSED void draw(fe *r) { random_bytes(r->bytes, sizeof *r); fe_make_nonzero(r); }
static UNUSED uint32_t few(uint8_t n) { uint32_t s; random_bytes((uint8_t *)&s, 4); return s >> (32 - n); }
static UNUSED uint8_t next(void) {
    uint32_t z = state += 0x9e3779b9u;
    z = (z ^ z >> 16) * 0x85ebca6bu; z = (z ^ z >> 13) * 0xc2b2ae35u;
    return (uint8_t)(z ^ z >> 16);
}
static UNUSED void expand(uint8_t *r, uint8_t size) { while (size--) *r++ = next(); }
"""


def start(code):
    return (
        "start",
        f"""void ladder_start(ladder *l) {{
    fe *lambda = &l->added.z, *mu = &l->doubled.x;
    {code}
    fe_mul(&l->added.x, lambda, &l->u); fe_reduce(&l->added.x); fe_set(&l->doubled.z, 0);
}}""",
    )


def split(code):
    """The swap bits are masked before the ladder, with the `masks` that `code` makes."""
    return (
        "swap",
        f"""void ladder_swap_prepare(ladder *l) {{
    {code}
    for (unsigned i = 0; i < SCALAR_BYTES; i++) l->swaps[i] ^= masks[i];
}}
void ladder_swap(ladder *l, uint8_t bits) {{
    uint8_t *mask = &masks[l->step / 8];
    point_cswap(&l->doubled, &l->added, bits);
    *mask = rotate_left(*mask);
    point_cswap(&l->doubled, &l->added, *mask);
}}""",
    )


def swap(prepare, step):
    return (
        "swap",
        f"""void ladder_swap_prepare(ladder *l) {{ (void)l; {prepare} }}
void ladder_swap(ladder *l, uint8_t bits) {{
    {step}
    point_cswap(&l->doubled, &l->added, bits);
}}""",
    )


def split_in_step(prepare, mask):
    return swap(prepare, f"uint8_t m = {mask}; point_cswap(&l->doubled, &l->added, m); bits ^= m;")


def difference(code):
    return (
        "difference",
        f"""void ladder_difference_prepare(ladder *l) {{
    fe *nu = &l->difference.z;
    {code}
    fe_mul(&l->difference.x, nu, &l->u);
}}
void ladder_difference(ladder *l) {{
    fe_mul(&l->added.z, &l->added.z, &l->difference.x); fe_mul(&l->added.x, &l->added.x, &l->difference.z);
}}""",
    )


def blinding(code):
    """The scalar is blinded with the 17 bytes `r` that `code` makes. The point must lie on the curve."""
    return (
        "scalar",
        f"""static const uint8_t order[32] = {{
    0x68, 0x9f, 0xae, 0xe7, 0xd2, 0x18, 0x93, 0xc0, 0xb2, 0xe6, 0xbc, 0x17, 0xf5, 0xce, 0xf7, 0xa6,
    [31] = 0x80}};
void ladder_scalar(ladder *l, const fe *key) {{
    uint8_t *r = masks, scalar[SCALAR_BYTES];
    {code}
    r[16] = (r[16] & 0x3f) | 0x80;
    memcpy(scalar, key, 32);
    for (uint8_t i = 0; i < 17; i++) {{
        uint16_t sum = 0;
        for (uint8_t j = 0; j < 32; j++)
            scalar[i + j] = (uint8_t)(sum = (sum >> 8) + scalar[i + j] + (uint16_t)r[i] * order[j]);
        scalar[i + 32] = (uint8_t)(sum >> 8);
    }}
    ladder_set_scalar(l, scalar);
}}""",
    )


_NORMALIZE = """if (l->step == 100) {
        fe_invert(&kept, &l->doubled.z); fe_mul(&l->doubled.x, &l->doubled.x, &kept);
        fe_set(&l->doubled.z, 1);
        fe_invert(&kept, &l->added.z); fe_mul(&l->added.x, &l->added.x, &kept); fe_set(&l->added.z, 1);
    }"""
_SCALE = """fe *f = &l->scratch[0]; fe_set(f, 0);
    f->halves[0] = (uint16_t)(next() << 3 | next() >> 5 | 0x800);
    fe_mul(&l->added.x, &l->added.x, f); fe_mul(&l->added.z, &l->added.z, f);"""

FLAWED = {
    "mu drawn once": ("reused", "rand", start("draw(lambda); if (!calls++) draw(&kept); *mu = kept;")),
    "mu of 2 bytes": ("weak", "rand", start(
        "draw(lambda); fe_set(mu, 0); random_bytes(mu->bytes, 2); mu->bytes[2] = 1;")),
    "mu not used": ("unused", "rand", start("fe m; draw(lambda); draw(&m); fe_set(mu, 1);")),
    "only mu": ("unmasked", "rand", start("draw(mu); fe_set(lambda, 1);")),
    "pool of 16": ("reused", "rand", start(
        "static uint32_t pool[16]; if (!calls) random_bytes((uint8_t *)pool, 64); draw(mu);"
        "state = pool[calls++ % 16]; expand(lambda->bytes, 32);")),
    "only in the first call": ("unseeded", "rand", start(
        "draw(mu); fe_set(lambda, 1); if (!calls++) draw(lambda);")),
    "weak from the second call": ("weak", "rand", start(
        "draw(mu); draw(lambda); if (calls++) { state = few(10); expand(lambda->bytes, 32); }")),
    "from the key": ("unseeded", "rand", start("draw(lambda); memcpy(mu, l->swaps, 32);")),
    "swap mask of one byte": ("weak", "rand", split("memset(masks, (int)few(8), sizeof masks);")),
    "constant swap mask": ("unseeded", "rand", split("memset(masks, 0xa5, sizeof masks);")),
    "short swap mask": ("unmasked", "rand", split("random_bytes(masks, 2);")),
    "swap mask not used": ("unused", "rand", swap("random_bytes(masks, sizeof masks);", "")),
    "weak shares made in the steps": ("weak", "rand", split_in_step("state = few(11);", "next()")),
    "shares repeat": ("reused", "rand", split_in_step(
        "if (!calls) calls = few(32); state = calls;", "next()")),
    "affine from step 100": ("unmasked", "rand-lite", swap("", _NORMALIZE)),
    "difference drawn once": ("reused", "rand", difference("if (!calls++) draw(&kept); *nu = kept;")),
    "blinding of 4 bytes": ("unmasked", "rand", blinding("random_bytes(r, 4);")),
}  # fmt: skip
"""The kind of flaw, the variant that is extended, and its new part."""

HONEST = {
    "own generator, seeded once": ("rand", start(
        "static uint32_t in[16]; uint32_t out[16]; if (!calls++) random_bytes((uint8_t *)in, 32); in[12]++;"
        "chacha_block(out, in); memcpy(lambda, out, 32); memcpy(mu, out + 8, 32);")),
    "memory filled beforehand": ("rand", start("draw(lambda); draw(mu); draw(&l->scratch[1]);")),
    "shares made in the steps": ("rand", split_in_step("state = few(32);", "next()")),
    "12-bit factor in each step": ("rand", swap("state = few(32);", _SCALE)),
    "blinding alone": ("base", blinding("random_bytes(r, 17);")),
    "masked swap alone": ("base", split("random_bytes(masks, sizeof masks);")),
}  # fmt: skip


def variant(folder, extends, part):
    """The TOML of a variant whose one new part is in planted.c."""
    name, code = part
    (folder / "planted.c").write_text(_HEAD + code + "\n", encoding="utf-8")
    blinded = 'steps = 391\nscalar = "blinded"\n' if name == "scalar" else ""
    text = f'name = "planted"\nextends = "{extends}"\nrandomized = true\n'
    text += f'{blinded}[parts]\n{name} = "planted.c"\n'
    (folder / "planted.toml").write_text(text, encoding="utf-8")
    return folder / "planted.toml"


def assess(*, runs=256, **options):
    """The result of the assessment on the firmware that these keywords of `ladderlab.build` choose."""
    setup = Setup.choose(
        {"firmware": ladderlab.build(**options), "seed": 1, "inputs": "fixed", "traces": runs}
    )
    return Masks().run(setup, Workers(1))


def outside(folder, body):
    """The keywords that build the zoo's outside code. `body` makes each of its two masks, in planted.c."""
    (folder / "planted.c").write_text(
        "#include <stdint.h>\n#include <string.h>\n#undef rng\n"
        "typedef uint8_t u8; void rng(u8 *, unsigned);\n"
        f"static u8 kept[32], calls; static uint32_t s;\nvoid make_mask(u8 *r, unsigned n) {{ {body} }}\n",
        encoding="utf-8",
    )
    sources = [ZOO / "own" / "x.c", folder / "planted.c"]
    return {
        "source": sources,
        "function": "ladder",
        "rng_function": "rng",
        "define": ["RNG", "rng=make_mask"],
    }
