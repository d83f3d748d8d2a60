/* The scalar is 3 n + min(k, n - k), which is the same in every run. */
#include "ladder.h"

#include <string.h>

_Static_assert(LADDER_STEPS == 8 * FIELD_BYTES + 1, "scalar_plain.c needs the curve's own number of steps");

static void set_scalar(ladder *l, const uint8_t key[KEY_BYTES])
{
    uint8_t scalar[SCALAR_BYTES];
    unsigned sum = 0;

    ladder_fold_key(scalar, key);
    for (uint8_t i = 0; i < SCALAR_BYTES; i++) {
        sum = (sum >> 8) + scalar[i] + (i < KEY_BYTES ? 4u * 3 * curve_order[i] : 0);
        scalar[i] = (uint8_t)sum;
    }
    scalar[SCALAR_BYTES - 1] &= (1 << LADDER_SWAPS % 8) - 1;
    ladder_set_scalar(l, scalar);
}

void ladder_scalar(ladder *l, const uint8_t key[KEY_BYTES])
{
    set_scalar(l, key);
    if (!LADDER_VALIDATES)
        return;

    /* A fault in here gives the right result for another scalar, so the work is done twice. A difference
     * puts the count of steps off, for which the result is withheld. */
    uint8_t first[SCALAR_BYTES], difference = 0;
    memcpy(first, l->swaps, SCALAR_BYTES);
    set_scalar(l, key);
    for (uint8_t i = 0; i < SCALAR_BYTES; i++)
        difference |= first[i] ^ l->swaps[i];
    l->steps_done += difference;
}
