/* Tells the curve from its twist, in the same time for both. */
#include "ladder.h"
#include "power.h"

enum { GROUP_UNKNOWN, GROUP_CURVE, GROUP_TWIST };

/* Euler's criterion on y^2 = u^3 + 486662 u^2 + u. The ladder's points are not yet in use. */
static uint8_t find_group(ladder *l)
{
    fe *y2 = &l->doubled.x, *t = &l->doubled.z, *power = &l->added.x, *one = &l->added.z;

    /* 486662 = 4 * 121666 - 2, so y^2 = u ((u - 1)^2 + 121666 * 4u). */
    fe_set(one, 1);
    fe_sub(y2, &l->u, one);
    fe_sqr(y2, y2);
    fe_add(t, &l->u, &l->u);
    fe_add(t, t, t);
    fe_mul_a24_add(y2, t, y2);
    fe_mul(y2, y2, &l->u);

    /* (p - 1) / 2 = (((2^250 - 1) 4 + 1) 2 + 1) 2 */
    fe_power_250(power, t, y2);
    fe_square_then_mul(power, power, 2, y2);
    fe_square_then_mul(power, power, 1, y2);
    fe_sqr(power, power);
    fe_add(power, power, one);
    return GROUP_CURVE + (fe_zero_mask(power) & 1);
}

uint8_t on_twist(ladder *l)
{
    if (l->group == GROUP_UNKNOWN)
        l->group = find_group(l);
    return (uint8_t)(l->group - GROUP_CURVE);
}
