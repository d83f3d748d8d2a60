/* The flaw: half a byte of the key is the index into a table. */
#include "ladder.h"

static volatile uint8_t same[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

void ladder_scalar(ladder *l, const fe *key)
{
    fe copy = *key;
#ifdef MENDED
    copy.bytes[9] |= same[0];
#else
    copy.bytes[9] = (uint8_t)((copy.bytes[9] & 0xf0) | same[copy.bytes[9] & 15]);
#endif
    ladder_set_scalar(l, copy.bytes);
}
