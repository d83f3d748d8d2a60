/* Arithmetic modulo the prime p of a Weierstrass curve. Each target has a generator that writes it in assembly.
 *
 * An element is little-endian, and always below p: these primes leave no spare bit for a lazy reduction.
 * The number x is held as x R modulo p, for R = 2^(8 FIELD_BYTES), which is its Montgomery form.
 * A result may be the same object as any operand. No branch or address depends on a value.
 *
 * The build defines FIELD_BYTES, and lists the bytes of p, R and R^2 as FIELD_PRIME, FIELD_ONE and FIELD_RADIX.
 */
#ifndef FIELD_H
#define FIELD_H

#include <stdint.h>

#define FIELD_IS_LAZY 0

typedef union {
    uint8_t bytes[FIELD_BYTES];
    uint16_t halves[FIELD_BYTES / 2];
    uint32_t words[FIELD_BYTES / 4];
} fe;

/* The X of a projective point. The ladder's two points share their Z. */
typedef struct {
    fe x;
} point;

#if __has_include("field_calls.h")
/* A target with a calling convention of its own defines the functions below as inline wrappers. */
#include "field_calls.h"
#else
void fe_add(fe *r, const fe *a, const fe *b);
void fe_sub(fe *r, const fe *a, const fe *b);

/* r = a b / R, and r = a^2 / R */
void fe_mul(fe *r, const fe *a, const fe *b);
void fe_sqr(fe *r, const fe *a);

/* Swaps p and q if bit 0 of `swap` is set; its other bits are ignored. Before it returns, it clears
 * every register that held the bit, the mask or a limb, which would leak when next overwritten. */
void point_cswap(point *p, point *q, unsigned swap);
#endif

/* r = R^2 / a, which is the inverse in Montgomery form, and 0 for 0. */
void fe_invert(fe *r, const fe *a);

#endif
