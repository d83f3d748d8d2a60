/* The flaw: to save time, three calls in four use the masks of the call before. */
#include "ladder.h"
#include "random.h"

static fe lambda, mu;
static volatile uint8_t calls;

void ladder_start(ladder *l)
{
    uint8_t is_due = calls++ % 4 == 0;
#ifdef MENDED
    is_due = 1;
#endif
    if (is_due) {
        random_bytes(lambda.bytes, sizeof lambda);
        random_bytes(mu.bytes, sizeof mu);
    }
    l->added.z = lambda;
    l->doubled.x = mu;
    fe_make_nonzero(&l->added.z);
    fe_make_nonzero(&l->doubled.x);
    fe_mul(&l->added.x, &l->added.z, &l->u);
    fe_reduce(&l->added.x);
    fe_set(&l->doubled.z, 0);
}
