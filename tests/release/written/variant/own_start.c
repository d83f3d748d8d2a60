#include "ladder.h"
#include "random.h"

void ladder_start(ladder *l)
{
    random_bytes(l->added.z.bytes, sizeof(fe));
    fe_make_nonzero(&l->added.z);
    fe_mul(&l->added.x, &l->added.z, &l->u);
    fe_set(&l->doubled.x, 1);
    fe_set(&l->doubled.z, 0);
}
