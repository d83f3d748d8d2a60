/* `--validate`: the four checks of Wenger, Unterluggauer and Werner that a point lies on the curve. They come
 * before the randomization, after it, after the ladder and after the inversion. The first refuses a point
 * before the key is read. The others withhold the result, as those of guards.h do. */
#include "guards.h"

/* Nonzero unless Z (Y^2 - Z (b Z - 3 X)) = X^3. Every (0 : Y : 0) solves that, so the last check is affine. */
static uint8_t is_off_curve(const fe *X, const fe *Y, const fe *Z)
{
    fe left, right;

    fe_mul(&right, &curve_b, Z);
    for (uint8_t i = 0; i < 3; i++)
        fe_sub(&right, &right, X);
    fe_mul(&right, &right, Z);
    fe_sqr(&left, Y);
    fe_sub(&left, &left, &right);
    fe_mul(&left, &left, Z);
    fe_sqr(&right, X);
    fe_mul(&right, &right, X);
    fe_sub(&left, &left, &right);
    return (uint8_t)~fe_zero_mask(&left);
}

uint8_t check_point(ladder *l)
{
    return is_off_curve(&l->x, &l->y, &fe_one) ? STATUS_OFF_CURVE : STATUS_OK;
}

void ladder_guard_start(ladder *l, const uint8_t *out)
{
    fe *Y = &l->scratch[0];

    output_complement = ~(uintptr_t)out;
    fe_mul(Y, &l->y, &l->z);
    errors = is_off_curve(&l->doubled.x, Y, &l->z);
}

void ladder_guard_order(const ladder *l)
{
    errors |= l->selected;
}

/* Nonzero unless (share - mask) Z = X, and Z is not zero. That makes the affine point the one which was
 * checked before the inversion, without joining its shares. */
static uint8_t inversion_failed(ladder *l, const fe *share, const fe *mask, const fe *X)
{
    fe *t = &l->scratch[2], *masked = &l->added.x;
    fe_mul(t, share, &l->z);
    fe_sub(t, t, X);
    fe_mul(masked, mask, &l->z);
    fe_sub(t, t, masked);
    return (uint8_t)~fe_zero_mask(t) | fe_zero_mask(&l->z);
}

uint8_t check_result(ladder *l, const fe *result)
{
    uint8_t faulty = steps_differ(l);
    faulty |= is_off_curve(&l->difference, &l->doubled.x, &l->z);
    if (RESULT_IN_SHARES) {
        faulty |= inversion_failed(l, &result[0], &ladder_result_masks[0], &l->difference);
        faulty |= inversion_failed(l, &result[1], &ladder_result_masks[1], &l->doubled.x);
    } else {
        faulty |= is_off_curve(&result[0], &result[1], &fe_one);
    }
    /* Whether there is an output is public. How a check failed is not. */
    return declassify(zero_mask(faulty)) == 0xff ? STATUS_OK : STATUS_FAULT_DETECTED;
}
