#include "power.h"

__attribute__((noinline)) void fe_square_then_mul(fe *r, const fe *a, uint8_t count, const fe *b)
{
    fe_sqr(r, a);
    while (--count)
        fe_sqr(r, r);
    fe_mul(r, r, b);
}

void fe_power_250(fe *r, fe *a11, const fe *a)
{
    /* The comments give each exponent; "n ones" is 2^n - 1. */
    fe s, t;
    fe_sqr(a11, a);                     /* 2 */
    fe_square_then_mul(&s, a11, 2, a);  /* 9 */
    fe_mul(a11, a11, &s);               /* 11 */
    fe_square_then_mul(r, a11, 1, &s);  /* 5 ones */
    fe_square_then_mul(&s, r, 5, r);    /* 10 ones */
    fe_square_then_mul(&t, &s, 10, &s); /* 20 ones */
    fe_square_then_mul(r, &t, 20, &t);  /* 40 ones */
    fe_square_then_mul(&t, r, 10, &s);  /* 50 ones */
    fe_square_then_mul(&s, &t, 50, &t); /* 100 ones */
    fe_square_then_mul(r, &s, 100, &s); /* 200 ones */
    fe_square_then_mul(r, r, 50, &t);   /* 250 ones */
}
