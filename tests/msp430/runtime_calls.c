/* C for which the compiler calls the helpers of runtime.S. */
#include <stdint.h>

#define PROBE(bits, DIVIDES)                                             \
    void probe_##bits(uint##bits##_t out[8], const uint##bits##_t in[2]) \
    {                                                                    \
        uint##bits##_t a = in[0], b = in[1];                             \
        volatile uint##bits##_t divisor = b;                             \
        uint8_t distance = b % bits;                                     \
        out[0] = a * b;                                                  \
        out[1] = a << distance;                                          \
        out[2] = a >> distance;                                          \
        out[3] = (int##bits##_t)a >> distance;                           \
        if (DIVIDES) {                                                   \
            out[4] = a / divisor;                                        \
            out[5] = a % divisor;                                        \
            out[6] = (int##bits##_t)a / (int##bits##_t)divisor;          \
            out[7] = (int##bits##_t)a % (int##bits##_t)divisor;          \
        }                                                                \
    }

PROBE(16, 1)
PROBE(32, 1)
PROBE(64, 0)
