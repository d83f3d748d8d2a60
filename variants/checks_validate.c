/* `--validate`: refuses bad points before the key is read, and bad results before they leave.
 * After Wenger, Unterluggauer and Werner, for a ladder that has no y. */
#include "guards.h"

/* The difference of the two points, as it was before step 0. */
static point difference;
static uint16_t point_checksum;

/* Whether 8u is the point at infinity. */
static uint8_t has_low_order(ladder *l)
{
    fe *x = &l->doubled.x, *z = &l->doubled.z, *aa = &l->scratch[0], *bb = &l->scratch[1];

    *x = l->u;
    fe_set(z, 1);
    for (uint8_t doubling = 0; doubling < 3; doubling++) {
        fe_add(aa, x, z);
        fe_sub(bb, x, z);
        fe_sqr(aa, aa);
        fe_sqr(bb, bb);
        fe_mul(x, aa, bb);
        fe_sub(z, aa, bb);
        fe_mul_a24_add(bb, z, bb);
        fe_mul(z, z, bb);
    }
    return fe_zero_mask(z);
}

uint8_t check_point(ladder *l)
{
    point_checksum = checksum(l->u.bytes, sizeof l->u);
    if (has_low_order(l))
        return STATUS_LOW_ORDER;
    return on_twist(l) ? STATUS_ON_TWIST : STATUS_OK;
}

void ladder_guard_start(ladder *l, const uint8_t *out)
{
    output_complement = ~(uintptr_t)out;
    errors = 0;
    if (RESULT_IN_SHARES) {
        /* The last check then needs no u, which would show beside values that depend on the key. */
        fe t;
        difference = l->added;
        fe_mul(&t, &difference.z, &l->u);
        fe_sub(&t, &t, &difference.x);
        errors = (uint8_t)~fe_zero_mask(&t);
    } else {
        difference.x = l->u;
        fe_set(&difference.z, 1);
    }
    errors |= point_checksum ^ checksum(l->u.bytes, sizeof l->u);
}

/* Nonzero unless the points (X : Z) and (x : z) still differ by (u : v), which is when
 *     (X z - x Z)^2 u^2 - 2 u v ((X z + x Z)(X x + Z z) + 2 * 486662 X Z x z) + (X x - Z z)^2 v^2 = 0.
 * With 486662 = 4 * 121666 - 2, the left side is
 *     ((X z - x Z) u - (X x - Z z) v)^2 - 4 u v X Z ((x - z)^2 + 121666 * 4 x z). */
static uint8_t points_drifted(ladder *l)
{
    const fe *X = &l->doubled.x, *Z = &l->doubled.z, *u = &difference.x, *v = &difference.z;
    fe *x = &l->added.x, *z = &l->added.z;
    fe *square = &l->difference.x, *product = &l->difference.z, *t = &l->scratch[1];

    fe_mul(square, X, z);
    fe_mul(t, x, Z);
    fe_sub(square, square, t);
    fe_mul(square, square, u);
    fe_mul(product, X, x);
    fe_mul(t, Z, z);
    fe_sub(product, product, t);
    fe_mul(product, product, v);
    fe_sub(square, square, product);
    fe_sqr(square, square);

    fe_sub(t, x, z);
    fe_sqr(t, t);
    fe_mul(product, x, z);
    fe_add(product, product, product);
    fe_add(product, product, product);
    fe_mul_a24_add(product, product, t);
    fe_mul(product, product, X);
    fe_mul(product, product, u);
    fe_mul(product, product, Z);
    fe_mul(product, product, v);
    fe_add(product, product, product);
    fe_add(product, product, product);

    fe_sub(t, square, product);
    /* (0 : 0) is no point, but solves the equation. */
    return (uint8_t)~fe_zero_mask(t) | (fe_zero_mask(x) & fe_zero_mask(z));
}

/* Nonzero unless r z = x for a finite point: a point that passed check_point() has no other multiples. */
static uint8_t inversion_failed(ladder *l, const fe *r)
{
    fe *t = &l->scratch[1], *masked = &l->difference.x;
    fe_mul(t, r, &l->doubled.z);
    fe_sub(t, t, &l->doubled.x);
    if (RESULT_IN_SHARES) {
        fe_mul(masked, &ladder_result_mask, &l->doubled.z);
        fe_sub(t, t, masked);
    }
    return (uint8_t)~fe_zero_mask(t) | fe_zero_mask(&l->doubled.z);
}

uint8_t check_result(ladder *l, const fe *result)
{
    uint8_t faulty = steps_differ(l);
    faulty |= points_drifted(l);
    faulty |= inversion_failed(l, result);
    /* Whether there is an output is public. How a check failed is not. */
    return declassify(zero_mask(faulty)) == 0xff ? STATUS_OK : STATUS_FAULT_DETECTED;
}
