/* The swap of signed_swap.h, on two shares of each swap bit. */
#include <string.h>

#include "ladder.h"
#include "random.h"
#include "signed_swap.h"

#define WORD_BITS (8 * sizeof(unsigned))
#define WORDS ((LADDER_STEPS + WORD_BITS - 1) / WORD_BITS)

static unsigned shares[2][WORDS];

void ladder_swap_prepare(ladder *l)
{
    random_bytes((uint8_t *)shares[1], sizeof shares[1]);
    memset(shares[0], 0, sizeof shares[0]);
    for (uint8_t i = 0; i < SCALAR_BYTES; i++)
        ((uint8_t *)shares[0])[sizeof shares[0] - 1 - i] = l->swaps[i];
    for (uint8_t i = 0; i < WORDS; i++)
        shares[0][i] ^= shares[1][i];
    memset(l->swaps, 0, SCALAR_BYTES);
}

void ladder_swap(ladder *l, uint8_t bits)
{
    unsigned word = WORDS - 1 - l->step / WORD_BITS;
    (void)bits;
    point_swap_signed(&l->doubled, &l->added, &shares[0][word], &shares[1][word]);
}
