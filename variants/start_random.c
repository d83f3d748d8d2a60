/* Starts from (mu : 0) and (lambda u : lambda), for random lambda and mu (Coron's third countermeasure). */
#include "ladder.h"
#include "random.h"

static void draw_nonzero(fe *r)
{
    random_bytes(r->bytes, sizeof *r);
    fe_make_nonzero(r);
}

void ladder_start(ladder *l)
{
    fe *lambda = &l->added.z;

    draw_nonzero(lambda);
    fe_mul(&l->added.x, lambda, &l->u);
    /* Lazy reduction is modulo 2p, which keeps parity: without this, an even u gives an even
     * product for every lambda, and that bit leaks all along the ladder. */
    fe_reduce(&l->added.x);

    draw_nonzero(&l->doubled.x);
    fe_set(&l->doubled.z, 0);
}
