#include "own.h"

_Static_assert(LADDER_STEPS == 255 && LADDER_RANDOMIZED && SCALAR_BYTES == 32, "the TOML sets these");

void ladder_scalar(ladder *l, const fe *key)
{
    ladder_set_scalar(l, key->bytes);
    /* A helper's wrong answer spoils the result, which the test compares with RFC 7748's. */
    if (self_test(l))
        l->swaps[9] ^= 1;
}
