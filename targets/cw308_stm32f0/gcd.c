/* Inversion modulo 2^255 - 19, by the GCD of gcd.h.
 *
 * From delta = 1/2 and 0 <= g <= f < 2^256, 590 steps bring g to 0.
 * The bound comes from an analysis of convex hulls: see doc/safegcd_implementation.md in libsecp256k1.
 *
 * After n steps, d a = 2^(n - 600) f and e a = 2^(n - 600) g modulo p.
 */
#include "field.h"

typedef fe number;

#include "gcd.h"

enum { BATCHES = 40, PROVEN_STEPS = 590 };

_Static_assert(BATCHES * BATCH_STEPS >= PROVEN_STEPS, "The steps must be enough for every input.");

GCD_WRAPPER(gcd_transform_exact)
GCD_WRAPPER(gcd_transform_mod_p)

static const fe P = {.words = {-19u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u >> 1}};

/* 2^-600 modulo p, which cancels one doubling for each step. */
static const fe UNDO_DOUBLINGS = {.words = {0x88DD407E, 0x65683E67, 0xCFC744C9, 0x90AA31A3,
                                            0x4E016B14, 0x855B1B22, 0x2C905DC1, 0x4469D942}};

void fe_invert(fe *r, const fe *a)
{
    pair fg, de;
    transition t;

    fg.first = P;
    fg.second = *a;
    fe_reduce(&fg.second);
    de.first = (fe){0};
    de.second = UNDO_DOUBLINGS;
    t.zeta = -1;

    _Pragma("clang loop unroll(disable)") for (unsigned batch = 0; batch < BATCHES; batch++) {
        gcd_divsteps(&fg, &t);
        gcd_transform_exact(&fg, &t);
        gcd_transform_mod_p(&de, &t);
    }

    /* For a multiple of p, d has stayed 0. */
    take_sign(&t, fg.first.words[7]);
    gcd_transform_mod_p(&de, &t);
    *r = de.first;
}
