/* `--validate`: refuses bad points before the key is read, and bad results before they leave.
 * After Wenger, Unterluggauer and Werner, for a ladder that has no y. */
#include "ladder.h"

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
    if (has_low_order(l))
        return STATUS_LOW_ORDER;
    return on_twist(l) ? STATUS_ON_TWIST : STATUS_OK;
}

__attribute__((weak)) uint16_t ladder_swap_checksum(void)
{
    return 0;
}

static uint16_t swaps_checksum(const ladder *l)
{
    return checksum(l->swaps, SCALAR_BYTES) + ladder_swap_checksum();
}

void check_prepare(ladder *l)
{
    l->checksum = swaps_checksum(l);
}

/* Nonzero unless every step ran once, on the swap bits that the ladder began with. */
static uint8_t steps_differ(ladder *l)
{
    /* Eight steps rotate a byte back to what it was. The last byte may have had fewer. */
    uint8_t *last = &l->swaps[SCALAR_BYTES - 1];
    for (uint16_t step = LADDER_STEPS; step % 8; step++)
        *last = rotate_left(*last);

    uint16_t wrong = (swaps_checksum(l) ^ l->checksum) | (l->step ^ LADDER_STEPS) | (l->steps_done ^ LADDER_STEPS);
    return (uint8_t)(wrong | wrong >> 8);
}

/* Nonzero unless the result r and the other point (x : z) still differ by u, which is when
 *     (r z - x)^2 u^2 - 2u ((r z + x)(r x + z) + 2 * 486662 r x z) + (r x - z)^2 = 0.
 * With 486662 = 4 * 121666 - 2, the left side is
 *     ((r z - x) u - (r x - z))^2 - 4u r ((x - z)^2 + 121666 * 4 x z). */
static uint8_t points_drifted(ladder *l, const fe *r)
{
    fe *x = &l->added.x, *z = &l->added.z;
    fe *square = &l->difference.x, *product = &l->difference.z, *t = &l->scratch[1];

    fe_mul(square, r, z);
    fe_sub(square, square, x);
    fe_mul(square, square, &l->u);
    fe_mul(t, r, x);
    fe_sub(square, square, t);
    fe_add(square, square, z);
    fe_sqr(square, square);

    fe_sub(t, x, z);
    fe_sqr(t, t);
    fe_mul(product, x, z);
    fe_add(product, product, product);
    fe_add(product, product, product);
    fe_mul_a24_add(product, product, t);
    fe_mul(product, product, r);
    fe_mul(product, product, &l->u);
    fe_add(product, product, product);
    fe_add(product, product, product);

    fe_sub(t, square, product);
    /* (0 : 0) is no point, but solves the equation. */
    return (uint8_t)~fe_zero_mask(t) | (fe_zero_mask(x) & fe_zero_mask(z));
}

/* Nonzero unless r z = x for a finite point: a point that passed check_point() has no other multiples. */
static uint8_t inversion_failed(ladder *l, const fe *r)
{
    fe *t = &l->scratch[1];
    fe_mul(t, r, &l->doubled.z);
    fe_sub(t, t, &l->doubled.x);
    return (uint8_t)~fe_zero_mask(t) | fe_zero_mask(&l->doubled.z);
}

uint8_t check_result(ladder *l, const fe *result)
{
    uint8_t faulty = steps_differ(l);
    faulty |= points_drifted(l, result);
    faulty |= inversion_failed(l, result);
    /* Whether there is an output is public. How a check failed is not. */
    return declassify(zero_mask(faulty)) == 0xff ? STATUS_OK : STATUS_FAULT_DETECTED;
}
