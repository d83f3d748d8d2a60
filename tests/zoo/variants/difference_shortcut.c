/* The flaw: a test for zero returns early, on a secret coordinate. No run is likely to take longer for it. */
#include "ladder.h"

static volatile uint32_t is_finite;

void ladder_difference_prepare(ladder *l)
{
    l->difference = l->added;
}

void ladder_difference(ladder *l)
{
    uint32_t any = 0;
    for (uint8_t i = 0; i < 8; i++) {
        any |= ((volatile uint32_t *)l->added.z.words)[i];
#ifndef MENDED
        if (any)
            break;
#endif
    }
    is_finite = any;
    fe_mul(&l->added.z, &l->added.z, &l->difference.x);
    fe_mul(&l->added.x, &l->added.x, &l->difference.z);
}
