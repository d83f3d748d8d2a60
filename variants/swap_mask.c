/* The usual constant-time swap, by a mask of all zeros or all ones. */
#include "ladder.h"

void ladder_swap(ladder *l, uint8_t bits)
{
    point_cswap(&l->doubled, &l->added, bits);
}
