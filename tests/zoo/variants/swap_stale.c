/* The flaw: the coordinates are fresh, but the mask of the swap bits is kept from the first call on. */
#include "ladder.h"
#include "random.h"

static uint8_t kept[SCALAR_BYTES], masks[SCALAR_BYTES];
static volatile uint8_t is_drawn;

void ladder_swap_prepare(ladder *l)
{
#ifdef MENDED
    is_drawn = 0;
#endif
    if (!is_drawn)
        random_bytes(kept, sizeof kept);
    is_drawn = 1;
    for (uint8_t i = 0; i < SCALAR_BYTES; i++) {
        masks[i] = kept[i];
        l->swaps[i] ^= kept[i];
    }
}

void ladder_swap(ladder *l, uint8_t bits)
{
    uint8_t *mask = &masks[l->step / 8];
    point_cswap(&l->doubled, &l->added, bits);
    *mask = rotate_left(*mask);
    point_cswap(&l->doubled, &l->added, *mask);
}
