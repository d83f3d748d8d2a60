/* C for which the compiler calls the helpers of runtime/. */
#include <stdint.h>

#define PROBE(bits)                                                           \
    void probe_##bits(uint##bits##_t out[8], const uint##bits##_t in[2])      \
    {                                                                         \
        uint##bits##_t a = in[0], b = in[1];                                  \
        volatile uint##bits##_t divisor = b;                                  \
        uint8_t distance = b % bits;                                          \
        out[0] = a * b;                                                       \
        out[1] = a / divisor;                                                 \
        out[2] = a % divisor;                                                 \
        out[3] = (int##bits##_t)a / (int##bits##_t)divisor;                   \
        out[4] = (int##bits##_t)a % (int##bits##_t)divisor;                   \
        out[5] = a << distance;                                               \
        out[6] = a >> distance;                                               \
        out[7] = (int##bits##_t)a >> distance;                                \
    }

PROBE(8)
PROBE(16)
PROBE(32)
PROBE(64)
