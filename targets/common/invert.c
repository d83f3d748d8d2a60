/* Inversion by Fermat's little theorem, for a target that has nothing faster. */
#include "power.h"

void fe_invert(fe *r, const fe *a)
{
    fe high, a11;
    fe_power_250(&high, &a11, a);
    fe_square_then_mul(r, &high, 5, &a11); /* p - 2 = (2^250 - 1) 2^5 + 11 */
}
