/* The constant-time GCD of Bernstein and Yang, seven division steps at a time. */
#ifndef GCD_H
#define GCD_H

#include "field.h"

/* A number in two's complement, one byte longer than an element. */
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

/* From (f, g) = (p, a) and (d, e) = (0, 128 c), it makes d = c / a modulo p, between -p and 2p. t is scratch.
 *
 * Throughout, d a = 128 c f and e a = 128 c g modulo p. The batches must bring g to 0, and so f to 1 or -1.
 * Each adds at most p to the size of d and e, so there may be 126 at most. */
#define DIVIDE(fg, de, t, batches)                                \
    do {                                                          \
        t.zeta = -1;                                              \
        for (uint8_t batch = 0; batch < (batches); batch++) {     \
            divsteps(&t, fg[0].low.bytes[0], fg[1].low.bytes[0]); \
            transform(fg, &t);                                    \
            transform(de, &t);                                    \
        }                                                         \
        t.u = (int8_t)(fg[0].top | 1);                            \
        t.v = 0;                                                  \
        transform(de, &t);                                        \
    } while (0)

#endif
