/* The flaw: step 128 divides X by Z, and the quotient follows from the point and the key alone. */
#include "ladder.h"

static fe quotient;

void ladder_difference_prepare(ladder *l)
{
    l->difference = l->added;
}

void ladder_difference(ladder *l)
{
    fe_mul(&l->added.z, &l->added.z, &l->difference.x);
    fe_mul(&l->added.x, &l->added.x, &l->difference.z);
    if (l->step == 128) {
        fe_invert(&quotient, &l->added.z);
#ifndef MENDED
        fe_mul(&quotient, &quotient, &l->added.x);
        fe_reduce(&quotient);
#endif
    }
}
