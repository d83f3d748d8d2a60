/* Inversion by the constant-time GCD of Bernstein and Yang, 15 division steps at a time.
 *
 * A division step takes (delta, f, g), where f is odd, to
 *
 *     (1 - delta, g, (g - f) / 2)                if delta > 0 and g is odd,
 *     (1 + delta, f, (g + (g mod 2) f) / 2)      otherwise.
 *
 * Enough steps bring g to 0, and so f to the GCD or its negative. The numbers d and e go through the same
 * steps modulo p, but are doubled where f and g are halved.
 *
 * The file that includes this one defines the type `number`.
 */
#include "secret.h"

/* With 15 steps in a batch, a row of the matrix times two 16-bit digits fits the multiplier's 32 bits. */
enum { BATCH_STEPS = 15 };

/* Either f and g, in two's complement, or d and e. */
typedef struct {
    number first, second;
} pair;

/* A batch takes (f, g) to (u f + v g, q f + r g) / 2^15. In a row, the sizes add up to 2^15 at most. */
typedef struct {
    int32_t u, v, q, r;
    int32_t zeta; /* -(delta + 1/2) */
} transition;

/* The assembly routines save no registers, like those of the field. */
#define GCD_WRAPPER(name)                                                                 \
    FIELD_WRAPPER(name, (pair *numbers, transition *t))                                   \
    {                                                                                     \
        FIELD_ARGUMENT(r0, numbers);                                                      \
        FIELD_ARGUMENT(r1, t);                                                            \
        __asm__ volatile("bl " #name : "+r"(r0), "+r"(r1) : : "r2", FIELD_CLOBBERS);      \
    }

GCD_WRAPPER(gcd_divsteps)

/* Makes the first row of the matrix (f, 0), for an f of 1 or -1 with this top word. The inverse is f d. */
static inline void take_sign(transition *t, uint32_t top_of_f)
{
    t->u = (int32_t)(opaque((uint32_t)((int32_t)top_of_f >> 31)) | 1);
    t->v = 0;
}
