#include "shares.h"

#include <string.h>

long_scalar ladder_shares[2];

__attribute__((noinline)) void ladder_copy(long_scalar *r, const long_scalar *a)
{
    /* Without opaque(), the compiler would call memcpy, which moves bytes. */
    for (uint8_t i = 0; i < SCALAR_WORDS; i++)
        r->words[i] = opaque(a->words[i]);
}

__attribute__((noinline)) void ladder_xor(long_scalar *r, const long_scalar *a)
{
    for (uint8_t i = 0; i < SCALAR_WORDS; i++)
        r->words[i] ^= a->words[i];
}

/* A step swaps where its bit differs from the one above. That is linear, so each share is recoded alone. */
__attribute__((noinline)) static void recode(long_scalar *share)
{
    enum { UNUSED_BITS = 32 * SCALAR_LONGS - LADDER_SWAPS };
    uint32_t below = 0;
    for (uint8_t i = 0; i < SCALAR_LONGS; i++) {
        uint32_t bits = share->longs[i], above = i + 1 < SCALAR_LONGS ? share->longs[i + 1] : 0;
        uint32_t changes = bits ^ bits >> 1 ^ above << 31;
        share->longs[i] = changes << UNUSED_BITS | below >> 1 >> (31 - UNUSED_BITS);
        below = changes;
    }
}

void ladder_set_shares(ladder *l)
{
    recode(&ladder_shares[0]);
    memset(l->swaps, 0, SCALAR_BYTES);
    recode(&ladder_shares[1]);
    ladder_swap_take_shares(l);
}

__attribute__((weak)) void ladder_swap_take_shares(ladder *l)
{
    ladder_xor(&ladder_shares[0], &ladder_shares[1]);
    for (uint8_t i = 0; i < SCALAR_BYTES; i++)
        l->swaps[i] = ladder_shares[0].bytes[sizeof(long_scalar) - 1 - i];
    memset(ladder_shares, 0, sizeof ladder_shares);
}
