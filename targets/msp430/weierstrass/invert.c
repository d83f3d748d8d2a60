/* Inversion by the GCD of gcd.h. */

/* From delta = 1/2, this many steps bring any g below p to 0. The bound is Wuille's. */
enum { BITS = 8 * FIELD_BYTES, ENOUGH_STEPS = (45907L * BITS + 26313) / 19929 };

/* Each of at most 40 batches adds at most p / 2 to the size of d and e, so they need five bits more than p. */
enum { BATCHES = (ENOUGH_STEPS + 14) / 15, LIMBS = (BITS + 4) / 15 };

#include "gcd.h"

/* p, and 2^15 R^2 modulo p, which leaves the inverse in Montgomery form. In combine.S.py. */
extern const wide gcd_prime, gcd_numerator;

void fe_invert(fe *r, const fe *a)
{
    static const fe excess = {{FIELD_ONE}}; /* R - p */
    /* Each batch writes the other copy of the state. */
    state states[2], *now = &states[0], *next = &states[1], *done;

    __builtin_memset(now, 0, sizeof *now);
    now->fg[0] = gcd_prime;
    now->de[1] = gcd_numerator;
    uint16_t *g = now->fg[1].limbs;
    split(&now->fg[1], a);
    if (WORDS > STEPS) { /* The top bit has a limb of its own. */
        g[LIMBS] = g[LIMBS - 1] >> 15;
        g[LIMBS - 1] &= 0x7fff;
    }

    uint16_t zeta = 0xffff;
    for (uint8_t batch = 0; batch < BATCHES; batch++) {
        zeta = run_batch(next, now, zeta);
        done = now, now = next, next = done;
    }

    wide *inverse = &next->de[0];
    combine(inverse, now->de, now->fg[0].limbs[LIMBS] | 1, 0);
    if (WORDS > STEPS)
        inverse->limbs[LIMBS - 1] |= (uint16_t)(inverse->limbs[LIMBS] << 15);
    join(r, inverse);

    /* The inverse is little more than p / 2 in size. If it is negative, r is R too high, and should be p too
     * high. That r may lie above p does not trouble this target's fe_sub. */
    uint16_t is_negative = opaque((uint16_t)((int16_t)inverse->limbs[LIMBS] >> 15));
    fe correction;
    for (uint8_t i = 0; i < WORDS; i++)
        correction.halves[i] = excess.halves[i] & is_negative;
    fe_sub(r, r, &correction);
}
