/* Small operations that several parts need. None is in a ladder step. */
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
#if FIELD_IS_LAZY
    fe_reduce(a);
#endif
    for (uint8_t i = 0; i < sizeof *a; i++)
        any |= a->bytes[i];
    return zero_mask(any);
}

/* The second sum of Fletcher's checksum, which also sees bytes that changed places. */
uint16_t checksum(const uint8_t *bytes, uint16_t size)
{
    uint16_t sum = 0, sum_of_sums = 0;
    while (size--) {
        sum += *bytes++;
        sum_of_sums += sum;
    }
    return sum_of_sums;
}
