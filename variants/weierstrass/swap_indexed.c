/* The selection of Wenger, Unterluggauer and Werner: the points stay where they are, and the key bit picks
 * their addresses. That takes the same time for both bits where there is no cache, but the bus shows it. */
#include "ladder.h"

_Static_assert(LADDER_INDEXED, "swap_indexed.c needs indexed = true");

void ladder_swap(ladder *l, uint8_t bits)
{
    l->selected ^= (uint8_t)(opaque(0u - opaque(bits & 1u)) & sizeof(point));
}
