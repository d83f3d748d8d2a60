/* Small operations on field elements that several parts need. None is in a ladder step. */
#include <string.h>

#include "ladder.h"

void fe_set(fe *r, uint8_t value)
{
    memset(r, 0, sizeof *r);
    r->bytes[0] = value;
}

uint8_t fe_zero_mask(fe *a)
{
    uint8_t any = 0;
    fe_reduce(a);
    for (uint8_t i = 0; i < sizeof *a; i++)
        any |= a->bytes[i];
    return zero_mask(any);
}
