/* Field elements as SEC 1 writes them: big-endian, and not in Montgomery form. */
#ifndef ELEMENTS_H
#define ELEMENTS_H

#include "ladder.h"

/* The first byte of a point that gives both x and y. */
#define UNCOMPRESSED 4

/* Returns 0, and leaves r undefined, unless the number is below p. The number must be public. */
uint8_t fe_decode(fe *r, const uint8_t bytes[FIELD_BYTES]);

void fe_encode(uint8_t bytes[FIELD_BYTES], const fe *a);

#endif
