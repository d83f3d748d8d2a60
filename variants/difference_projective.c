/* The difference is the starting point (lambda u : lambda), as in Algorithm 1 of De Santis and Sigl.
 * That takes u out of the ladder, for one more multiplication in each step. */
#include "ladder.h"

void ladder_difference_prepare(ladder *l)
{
    l->difference = l->added;
}

void ladder_difference(ladder *l)
{
    fe_mul(&l->added.z, &l->added.z, &l->difference.x);
    fe_mul(&l->added.x, &l->added.x, &l->difference.z);
}
