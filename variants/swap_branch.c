/* What not to do: a step takes longer when it swaps. */
#include "ladder.h"

void ladder_swap(ladder *l, uint8_t bits)
{
    if (bits & 1)
        point_cswap(&l->doubled, &l->added, 1);
}
