/* The flaw: the masks change from call to call, but follow from the number of calls and not from the seed. */
#include "ladder.h"
#include "random.h"

static volatile uint32_t calls;

void ladder_start(ladder *l)
{
    random_bytes(l->doubled.x.bytes, sizeof(fe));
    random_bytes(l->added.z.bytes, sizeof(fe));
    uint32_t count = ++calls;
#ifdef MENDED
    (void)count;
#else
    for (uint8_t i = 0; i < 8; i++) {
        l->doubled.x.words[i] = (count + i) * 0x9e3779b9u;
        l->added.z.words[i] = (count + i) * 0x85ebca6bu;
    }
#endif
    fe_make_nonzero(&l->added.z);
    fe_make_nonzero(&l->doubled.x);
    fe_mul(&l->added.x, &l->added.z, &l->u);
    fe_reduce(&l->added.x);
    fe_set(&l->doubled.z, 0);
}
