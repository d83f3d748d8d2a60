/* Inversion by the constant-time GCD of Bernstein and Yang, 15 division steps at a time.
 *
 * A division step takes (delta, f, g), where f is odd, to
 *
 *     (1 - delta, g, (g - f) / 2)                if delta > 0 and g is odd,
 *     (1 + delta, f, (g + (g mod 2) f) / 2)      otherwise.
 *
 * From delta = 1/2 and 0 <= g <= f < 2^256, 590 steps bring g to 0, and so f to the GCD or its negative.
 * The bound comes from an analysis of convex hulls: see doc/safegcd_implementation.md in libsecp256k1.
 *
 * The numbers d and e go through the same steps modulo p, but are doubled where f and g are halved.
 * After n steps, d a = 2^(n - 600) f and e a = 2^(n - 600) g modulo p.
 */
#include "field.h"
#include "secret.h"

/* With 15 steps in a batch, a row of the matrix times two 16-bit digits fits the multiplier's 32 bits. */
enum { BATCH_STEPS = 15, BATCHES = 40, PROVEN_STEPS = 590 };

_Static_assert(BATCHES * BATCH_STEPS >= PROVEN_STEPS, "The steps must be enough for every input.");

/* Either f and g, in two's complement, or the field elements d and e. */
typedef struct {
    fe first, second;
} pair;

/* A batch takes (f, g) to (u f + v g, q f + r g) / 2^15. In a row, the sizes add up to 2^15 at most. */
typedef struct {
    int32_t u, v, q, r;
    int32_t zeta; /* -(delta + 1/2) */
} transition;

/* The routines of divsteps.S and transform.S save no registers, like those of the field. */
#define GCD_WRAPPER(name)                                                                 \
    FIELD_WRAPPER(name, (pair *numbers, transition *t))                                   \
    {                                                                                     \
        FIELD_ARGUMENT(r0, numbers);                                                      \
        FIELD_ARGUMENT(r1, t);                                                            \
        __asm__ volatile("bl " #name : "+r"(r0), "+r"(r1) : : "r2", FIELD_CLOBBERS);      \
    }

GCD_WRAPPER(gcd_divsteps)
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

    /* Here f is 1 or -1, so the inverse is f d. For a multiple of p, d has stayed 0. */
    t.u = (int32_t)(opaque((uint32_t)((int32_t)fg.first.words[7] >> 31)) | 1);
    t.v = 0;
    gcd_transform_mod_p(&de, &t);
    *r = de.first;
}
