/* Field elements as SEC 1 writes them: big-endian, and not in Montgomery form. */
#ifndef ELEMENTS_H
#define ELEMENTS_H

#include "ladder.h"
#include "stages.h"

/* The first byte of a point that gives both x and y. */
#define UNCOMPRESSED 4

/* Returns 0, and leaves r undefined, unless the number is below p. The number must be public. */
uint8_t fe_decode(fe *r, const uint8_t bytes[FIELD_BYTES]);

void fe_encode(uint8_t bytes[FIELD_BYTES], const fe *a);

/* Where the result is in shares, the last steps must not compute on the public y either. This multiplies it by
 * z as the part `start` has set it, and keeps that factor in Y_FACTOR until the result has been recovered. */
void ladder_mask_y(ladder *l);
#define Y_FACTOR (&ladder_result_masks[0])

/* The first leaves a share of x and one of y in scratch[0] and scratch[1], and the second encodes both. Neither
 * takes a pointer to them: a fault that moved it could lead the checks and the output to different places. */
void ladder_share_result(ladder *l);
void ladder_encode_shares(uint8_t bytes[2 * FIELD_BYTES], const ladder *l);

#endif
