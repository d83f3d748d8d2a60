/* Inversion by the constant-time GCD of Bernstein and Yang, seven division steps at a time.
 *
 * Throughout, d a = 128 f and e a = 128 g modulo p. From delta = 1/2, 590 steps bring any 256-bit g to 0,
 * and so f to 1 or -1 (the bound is Wuille's). Each batch adds at most p to the size of d and e.
 */
#include "field.h"

enum { BATCHES = 85 };

/* A 264-bit number in two's complement. */
typedef struct {
    fe low;
    uint8_t top;
} wide;

typedef struct {
    int8_t u, v, q, r;
    int16_t zeta; /* -(delta + 1/2) */
} transition;

/* Both are in divsteps.S. */
void divsteps(transition *t, uint8_t f, uint8_t g);
void transform(wide pair[2], const transition *t);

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
    t.zeta = -1;

    for (uint8_t batch = 0; batch < BATCHES; batch++) {
        divsteps(&t, fg[0].low.bytes[0], fg[1].low.bytes[0]);
        transform(fg, &t);
        transform(de, &t);
    }

    /* f d / 128 lies between -p and 2p, so its top byte is 0 or -1, and weighs 2^256 = 38. */
    t.u = (int8_t)(fg[0].top | 1);
    t.v = 0;
    transform(de, &t);
    fe *correction = &fg[1].low; /* g is zero by now */
    correction->bytes[0] = de[0].top & 38;
    fe_sub(r, &de[0].low, correction);
}
