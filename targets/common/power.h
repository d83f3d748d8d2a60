/* The addition chain that Fermat's inversion and Euler's criterion share. */
#ifndef POWER_H
#define POWER_H

#include "field.h"

/* r = a^(2^count) b, for count > 0. r may be a, but not b. */
void fe_square_then_mul(fe *r, const fe *a, uint8_t count, const fe *b);

/* r = a^(2^250 - 1) and a11 = a^11, in 249 squarings and 10 multiplications. All three are distinct. */
void fe_power_250(fe *r, fe *a11, const fe *a);

#endif
