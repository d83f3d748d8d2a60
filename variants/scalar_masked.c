/* The scalar is the key. Each of its words is read once, and masked before anything else is done with it. */
#include "random.h"
#include "shares.h"

_Static_assert(LADDER_STEPS == 255, "scalar_masked.c needs steps = 255");
_Static_assert(LADDER_KEY == LADDER_KEY_IN_PLACE, "scalar_masked.c needs key = \"in place\"");

void ladder_scalar(ladder *l, const fe *key)
{
    long_scalar *masked = &ladder_shares[0], *mask = &ladder_shares[1];
    const volatile key_piece *bare = (const key_piece *)key, *cover = (const key_piece *)mask;

    random_bytes(mask->bytes, sizeof *mask);
    for (uint8_t i = 0; i < sizeof *key / sizeof(key_piece); i++) {
        key_piece noise = cover[i];
        ((volatile key_piece *)masked)[i] = noise ^ bare[i];
    }

    /* Clamping clears four bits in both shares, and sets one in a single share. */
    masked->longs[0] &= ~(uint32_t)7;
    mask->longs[7] &= 0x3fffffff;
    masked->longs[7] = (masked->longs[7] & 0x3fffffff) | 0x40000000;
    mask->longs[0] &= ~(uint32_t)7;
    ladder_set_shares(l);
}
