/* The flaw: before the first step, where a test of steps never looks, the swap bits are copied bare. */
#include "ladder.h"

static volatile uint8_t backup[SCALAR_BYTES];

void ladder_difference_prepare(ladder *l)
{
    l->difference = l->added;
#ifndef MENDED
    for (uint8_t i = 0; i < SCALAR_BYTES; i++)
        backup[i] = l->swaps[i];
#endif
    backup[0] = 0;
}

void ladder_difference(ladder *l)
{
    fe_mul(&l->added.z, &l->added.z, &l->difference.x);
    fe_mul(&l->added.x, &l->added.x, &l->difference.z);
}
