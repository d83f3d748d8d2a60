/* Starts from (lambda x : lambda), for a random lambda (Coron's third countermeasure). */
#include "ladder.h"
#include "random.h"

void ladder_start(ladder *l)
{
    random_bytes(l->z.bytes, sizeof l->z);
    fe_make_nonzero(&l->z);
    fe_mul(&l->doubled.x, &l->x, &l->z);
}
