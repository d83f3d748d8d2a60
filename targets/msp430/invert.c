/* Inversion by the GCD of gcd.h.
 *
 * From delta = 1/2, 590 steps bring any g below p to 0, and so f to 1 or -1 (the bound is Wuille's). Each
 * batch adds at most p to the size of d and e.
 */
enum { BATCHES = 40, LIMBS = 17 };

#include "gcd.h"

void fe_invert(fe *r, const fe *a)
{
    /* Each batch writes the other copy of the state. */
    state states[2], *now = &states[0], *next = &states[1], *done;

    __builtin_memset(now, 0, sizeof *now);
    for (uint8_t i = 0; i < LIMBS; i++)
        now->fg[0].limbs[i] = 0x7fff;
    now->fg[0].limbs[0] -= 18;
    *r = *a;
    fe_reduce(r);
    split(&now->fg[1], r);
    now->de[1].limbs[1] = 1;

    uint16_t zeta = 0xffff;
    for (uint8_t batch = 0; batch < BATCHES; batch++) {
        zeta = run_batch(next, now, zeta);
        done = now, now = next, next = done;
    }

    /* f d / 2^15 lies between -p and 2p, so its top limb is -1, 0 or 1, and weighs 2^255 = 19. */
    wide *inverse = &next->de[0];
    combine(inverse, now->de, now->fg[0].limbs[LIMBS] | 1, 0);
    join(r, inverse);
    fe small = {0};
    small.halves[0] = 19 * (uint16_t)(inverse->limbs[LIMBS] + 1);
    fe_add(r, r, &small);
    small.halves[0] = 19;
    fe_sub(r, r, &small);
}
