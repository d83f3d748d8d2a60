/* Inversion by the GCD of gcd.h. */
#include "field.h"

/* These primes leave no bit for a sign, so a number has one more word, in two's complement. That word also
 * holds what a batch's matrix adds to the number's length. */
typedef struct {
    fe low;
    uint32_t top;
} number;

#include "gcd.h"

GCD_WRAPPER(gcd_multiply_pair)
GCD_WRAPPER(gcd_divide)
GCD_WRAPPER(gcd_fold)

/* In gcd.S.py. The numerator is R^2, halved modulo p once for each step. */
extern const unsigned gcd_batches;
extern const fe gcd_numerator;

void fe_invert(fe *r, const fe *a)
{
    static const fe prime = {{FIELD_PRIME}};
    pair fg = {{prime, 0}, {*a, 0}}, de = {.second = {gcd_numerator, 0}};
    transition t;

    t.zeta = -1;
    for (unsigned left = gcd_batches; left; left--) {
        gcd_divsteps(&fg, &t);
        gcd_multiply_pair(&fg, &t);
        gcd_divide(&fg, &t);
        gcd_multiply_pair(&de, &t);
        gcd_fold(&de, &t);
    }

    /* f d has a top word from -2 to 1. One fold leaves it at most 2 (R - p) outside the range from 0 to R,
     * and a second brings it inside. For a = 0, d has stayed 0. */
    take_sign(&t, fg.first.top);
    gcd_multiply_pair(&de, &t);
    gcd_fold(&de, &t);
    gcd_fold(&de, &t);

    /* This target's fe_add takes a first operand up to R, so adding 0 brings that below p. */
    de.second.low = (fe){0};
    fe_add(r, &de.first.low, &de.second.low);
}
