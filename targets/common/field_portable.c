/* The arithmetic of field.h in plain C, so that a board runs before it has assembly of its own.
 *
 * An element is 16 limbs of 16 bits, and every sum has 32 bits. No carry comes from a comparison, which a
 * small core would compile to a branch. The time is constant if that of a 32-bit multiplication is.
 *
 * What does not fit in 256 bits is folded back in, since 2^256 = 38 modulo p.
 */
#include "field.h"
#include "secret.h"

enum { LIMBS = 16, TOP = LIMBS - 1 };

/* r += small, for small < 2^31. Returns the carry out of r, which is 0 or 1. */
static uint16_t add_small(fe *r, uint32_t small)
{
    uint32_t carry = small;
    for (uint8_t i = 0; i < LIMBS; i++) {
        carry += r->halves[i]; /* < 2^31 + 2^16 */
        r->halves[i] = (uint16_t)carry;
        carry >>= 16;
    }
    return (uint16_t)opaque((unsigned)carry);
}

/* r = r + 2^256 excess, for excess < 2^17. */
static void fold(fe *r, uint32_t excess)
{
    uint16_t carry = add_small(r, 38 * excess); /* 38 excess < 2^23 */
    add_small(r, 38u * carry);                  /* A carry leaves r < 2^23, so there is no second one. */
}

/* sum += factor a, on 16 limbs. Returns the 17th limb. */
static uint16_t add_product(uint16_t *sum, const uint16_t *a, uint16_t factor)
{
    uint32_t carry = 0;
    for (uint8_t i = 0; i < LIMBS; i++) {
        carry += (uint32_t)factor * a[i] + sum[i]; /* <= (2^16 - 1)^2 + 2 (2^16 - 1) = 2^32 - 1 */
        sum[i] = (uint16_t)carry;
        carry >>= 16; /* < 2^16 */
    }
    return (uint16_t)carry;
}

void fe_add(fe *r, const fe *a, const fe *b)
{
    uint32_t carry = 0;
    for (uint8_t i = 0; i < LIMBS; i++) {
        carry += (uint32_t)a->halves[i] + b->halves[i]; /* < 2^17 */
        r->halves[i] = (uint16_t)carry;
        carry >>= 16; /* <= 1 */
    }
    fold(r, carry);
}

/* Computes a + 4p - b, in which no limb borrows.
 * 4p = 2^257 - 76 is written as 0x1fffe in every limb, less 74 in the first. */
void fe_sub(fe *r, const fe *a, const fe *b)
{
    uint32_t carry = (uint32_t)-74;
    for (uint8_t i = 0; i < LIMBS; i++) {
        carry += UINT32_C(0x1fffe) + a->halves[i] - b->halves[i]; /* from 0xffff - 74 to 0x2ffff */
        r->halves[i] = (uint16_t)carry;
        carry >>= 16; /* <= 2 */
    }
    fold(r, carry);
}

void fe_mul(fe *r, const fe *a, const fe *b)
{
    union {
        uint16_t limbs[2 * LIMBS];
        fe low;
    } product = {{0}};

    for (uint8_t i = 0; i < LIMBS; i++)
        product.limbs[LIMBS + i] = add_product(product.limbs + i, a->halves, b->halves[i]);
    uint16_t excess = add_product(product.limbs, product.limbs + LIMBS, 38); /* <= 38 */
    *r = product.low;
    fold(r, excess);
}

void fe_sqr(fe *r, const fe *a)
{
    fe_mul(r, a, a);
}

/* 121666 does not fit in a limb, so half of it is applied twice. */
void fe_mul_a24_add(fe *r, const fe *a, const fe *b)
{
    fe sum = *b;
    uint32_t excess = add_product(sum.halves, a->halves, 121666 / 2);
    excess += add_product(sum.halves, a->halves, 121666 / 2); /* <= 121666 < 2^17 */
    *r = sum;
    fold(r, excess);
}

/* Clears bit 255, and returns what it was. */
static uint16_t take_top_bit(fe *r)
{
    uint16_t bit = (uint16_t)opaque(r->halves[TOP] >> 15);
    r->halves[TOP] &= 0x7fff;
    return bit;
}

void fe_reduce(fe *r)
{
    add_small(r, 19u * take_top_bit(r)); /* 2^255 = 19 modulo p, and r < 2^255 + 19 < 2p */

    fe trial = *r;
    add_small(&trial, 19);                    /* This reaches 2^255 exactly if r >= p. */
    add_small(r, 19u * take_top_bit(&trial)); /* In that case, r - p = r + 19 - 2^255. */
    take_top_bit(r);
}

static inline void swap_masked(fe *a, fe *b, uint16_t mask)
{
    for (uint8_t i = 0; i < LIMBS; i++) {
        uint16_t difference = (a->halves[i] ^ b->halves[i]) & mask;
        a->halves[i] ^= difference;
        b->halves[i] ^= difference;
    }
}

__attribute__((noinline)) static void swap_points(point *p, point *q, unsigned swap)
{
    uint16_t mask = (uint16_t)opaque(0u - opaque(swap & 1));
    swap_masked(&p->x, &q->x, mask);
    swap_masked(&p->z, &q->z, mask);
}

/* C cannot name the registers that field.h wants cleared. So the same instructions run again on zeros, and
 * overwrite every one of them. */
void point_cswap(point *p, point *q, unsigned swap)
{
    static point zeros;
    swap_points(p, q, swap);
    swap_points(&zeros, &zeros, opaque(0));
}
