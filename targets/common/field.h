/* Arithmetic modulo p = 2^255 - 19, which each target writes in assembly.
 *
 * An element is any 256-bit number, little-endian: results are reduced only far enough to fit.
 * A result may be the same object as any operand. No branch or address depends on a value.
 */
#ifndef FIELD_H
#define FIELD_H

#include <stdint.h>

#define FIELD_IS_LAZY 1

typedef union {
    uint8_t bytes[32];
    uint16_t halves[16];
    uint32_t words[8];
} fe;

/* The projective x-coordinate x / z. */
typedef struct {
    fe x, z;
} point;

#if __has_include("field_calls.h")
/* A target with a calling convention of its own defines the functions below as inline wrappers. */
#include "field_calls.h"
#else
void fe_add(fe *r, const fe *a, const fe *b);
void fe_sub(fe *r, const fe *a, const fe *b);
void fe_mul(fe *r, const fe *a, const fe *b);
void fe_sqr(fe *r, const fe *a);

/* r = 121666 a + b */
void fe_mul_a24_add(fe *r, const fe *a, const fe *b);

/* Makes r the one representative below p. */
void fe_reduce(fe *r);

/* Swaps p and q if bit 0 of `swap` is set; its other bits are ignored. Before it returns, it clears
 * every register that held the bit, the mask or a limb, which would leak when next overwritten. */
void point_cswap(point *p, point *q, unsigned swap);
#endif

/* r = 1 / a, and 0 for 0. */
void fe_invert(fe *r, const fe *a);

#endif
