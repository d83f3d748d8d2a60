#include "own.h"
#include "random.h"

void ladder_swap_prepare(ladder *l)
{
    random_bytes(masks, sizeof masks);
    for (unsigned i = 0; i < SCALAR_BYTES; i++)
        l->swaps[i] ^= masks[i];
}

void ladder_swap(ladder *l, uint8_t bits)
{
    uint8_t *mask = &masks[l->step / 8];
    point_cswap(&l->doubled, &l->added, bits);
    *mask = rotate_left(*mask);
    point_cswap(&l->doubled, &l->added, *mask);
}

/* The last byte is left out, because 255 steps rotate it only seven times. */
uint16_t ladder_swap_checksum(void)
{
    return checksum(masks, SCALAR_BYTES - 1);
}
