/* The flaw: mu is fresh, but lambda is the same in every run. */
#include "ladder.h"
#include "random.h"

void ladder_start(ladder *l)
{
    random_bytes(l->doubled.x.bytes, sizeof(fe));
#ifdef MENDED
    random_bytes(l->added.z.bytes, sizeof(fe));
#else
    for (uint8_t i = 0; i < sizeof(fe); i++)
        l->added.z.bytes[i] = (uint8_t)(37 * i + 11);
#endif
    fe_make_nonzero(&l->added.z);
    fe_make_nonzero(&l->doubled.x);
    fe_mul(&l->added.x, &l->added.z, &l->u);
    fe_reduce(&l->added.x);
    fe_set(&l->doubled.z, 0);
}
