/* The difference of the two points is (u : 1), so each step multiplies by the public u. */
#include "ladder.h"

void ladder_difference(ladder *l)
{
    fe_mul(&l->added.z, &l->added.z, &l->u);
}
