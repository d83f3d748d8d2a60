/* The divisions that the compiler calls. Like a C library's, they branch on their operands.
 * They are weak, so that outside code can bring its own. */
#include <stdint.h>

#define WEAK __attribute__((weak))

/* Up to 32 bits, one call returns the quotient and, in the registers above it, the remainder. */
#define DIVISION(bits, unsigned_name, signed_name)                                  \
    typedef struct {                                                                \
        uint##bits##_t quotient, remainder;                                         \
    } result##bits;                                                                 \
                                                                                    \
    WEAK result##bits unsigned_name(uint##bits##_t a, uint##bits##_t b)             \
    {                                                                               \
        result##bits r = {a, 0};                                                    \
        for (uint8_t i = 0; i < bits; i++) {                                        \
            uint8_t overflow = (int##bits##_t)r.remainder < 0;                      \
            r.remainder += r.remainder + ((int##bits##_t)r.quotient < 0);           \
            r.quotient += r.quotient;                                               \
            if (overflow || r.remainder >= b) {                                     \
                r.remainder -= b;                                                   \
                r.quotient++;                                                       \
            }                                                                       \
        }                                                                           \
        return r;                                                                   \
    }                                                                               \
                                                                                    \
    WEAK result##bits signed_name(int##bits##_t a, int##bits##_t b)                 \
    {                                                                               \
        uint##bits##_t x = a, y = b;                                                \
        result##bits r = unsigned_name(a < 0 ? -x : x, b < 0 ? -y : y);             \
        if ((a < 0) != (b < 0))                                                     \
            r.quotient = -r.quotient;                                               \
        if (a < 0)                                                                  \
            r.remainder = -r.remainder;                                             \
        return r;                                                                   \
    }

DIVISION(8, __udivmodqi4, __divmodqi4)
DIVISION(16, __udivmodhi4, __divmodhi4)
DIVISION(32, __udivmodsi4, __divmodsi4)
DIVISION(64, __udivmod64, __divmod64)

WEAK uint64_t __udivdi3(uint64_t a, uint64_t b)
{
    return __udivmod64(a, b).quotient;
}

WEAK uint64_t __umoddi3(uint64_t a, uint64_t b)
{
    return __udivmod64(a, b).remainder;
}

WEAK int64_t __divdi3(int64_t a, int64_t b)
{
    return (int64_t)__divmod64(a, b).quotient;
}

WEAK int64_t __moddi3(int64_t a, int64_t b)
{
    return (int64_t)__divmod64(a, b).remainder;
}
