/* Inversion modulo 2^255 - 19. */
#include "gcd.h"

/* From delta = 1/2, 590 steps bring any 256-bit g to 0 (the bound is Wuille's). */
enum { BATCHES = 85 };

void fe_invert(fe *r, const fe *a)
{
    wide fg[2] = {0}, de[2] = {0};
    transition t;

    __builtin_memset(&fg[0].low, 0xFF, sizeof(fe));
    fg[0].low.bytes[0] = 0xED;
    fg[0].low.bytes[31] = 0x7F;
    fg[1].low = *a;
    fe_reduce(&fg[1].low);
    de[1].low.bytes[0] = 128;
    DIVIDE(fg, de, t, BATCHES);

    /* The top byte of d is 0 or -1, and weighs 2^256 = 38. */
    fe *correction = &fg[1].low; /* g is zero by now */
    correction->bytes[0] = de[0].top & 38;
    fe_sub(r, &de[0].low, correction);
}
