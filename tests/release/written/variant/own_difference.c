#include <string.h>

#include "ladder.h"

void ladder_difference_prepare(ladder *l)
{
    memcpy(&l->difference, &l->added, sizeof(point));
}

void ladder_difference(ladder *l)
{
    fe_mul(&l->added.z, &l->added.z, &l->difference.x);
    fe_mul(&l->added.x, &l->added.x, &l->difference.z);
}
