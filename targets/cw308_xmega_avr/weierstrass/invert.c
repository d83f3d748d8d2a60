/* Inversion in Montgomery form, for any prime of field.h. */
#include "../gcd.h"

/* The steps that bring any g to 0 from delta = 1/2, by the bound in Wuille's "The safegcd implementation
 * in libsecp256k1 explained". */
enum { STEPS = (45907L * 8 * FIELD_BYTES + 26313) / 19929, BATCH_STEPS = 7 };

void fe_invert(fe *r, const fe *a)
{
    static const fe prime = {{FIELD_PRIME}}, one = {{FIELD_ONE}}, radix = {{FIELD_RADIX}};
    wide fg[2] = {0}, de[2] = {0};
    transition t;

    fg[0].low = prime;
    fg[1].low = *a;
    de[1].low = radix;
    for (uint8_t i = 0; i < BATCH_STEPS; i++)
        fe_add(&de[1].low, &de[1].low, &de[1].low);
    DIVIDE(fg, de, t, (STEPS + BATCH_STEPS - 1) / BATCH_STEPS);

    /* The rest of d may exceed p, but this target's fe_add reduces any sum below 2p. */
    fe *small = &fg[1].low; /* g is zero by now */
    fe_add(r, &de[0].low, small);

    /* The top byte of d is -1, 0 or 1, and weighs R. */
    small->bytes[0] = (uint8_t)(de[0].top + 1);
    fe_mul(small, small, &radix);
    fe_add(r, r, small);
    fe_sub(r, r, &one);
}
