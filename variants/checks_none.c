/* Without `--validate`: every point is taken and every result released, as in RFC 7748. */
#include "ladder.h"

uint8_t check_point(ladder *l)
{
    (void)l;
    return STATUS_OK;
}

void check_prepare(ladder *l)
{
    (void)l;
}

uint8_t check_result(ladder *l, const fe *result)
{
    (void)l, (void)result;
    return STATUS_OK;
}
