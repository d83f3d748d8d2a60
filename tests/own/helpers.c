/* Makes the compiler call each of its run-time helpers. The operands and results lie in `io`. */
#include <stdint.h>

#define BINARY(name, type, expression)  \
    __attribute__((noinline)) static void name(uint64_t *io, int index) \
    {                                   \
        type a = (type)io[0], b = (type)io[1]; \
        io[index] = (uint64_t)(type)(expression); \
    }
#define WIDTH(bits)                                         \
    BINARY(mul##bits, uint##bits##_t, 1u * a * b)           \
    BINARY(udiv##bits, uint##bits##_t, a / b)               \
    BINARY(umod##bits, uint##bits##_t, a % b)               \
    BINARY(div##bits, int##bits##_t, a / b)                 \
    BINARY(mod##bits, int##bits##_t, a % b)                 \
    BINARY(shl##bits, uint##bits##_t, a << (b & (bits - 1))) \
    BINARY(shr##bits, uint##bits##_t, a >> (b & (bits - 1))) \
    BINARY(sar##bits, int##bits##_t, a >> (b & (bits - 1)))
#define ALL(bits, at)                                                                              \
    mul##bits(io, at), udiv##bits(io, at + 1), umod##bits(io, at + 2), div##bits(io, at + 3),      \
        mod##bits(io, at + 4), shl##bits(io, at + 5), shr##bits(io, at + 6), sar##bits(io, at + 7)

WIDTH(16)
WIDTH(32)
WIDTH(64)

void compute(uint64_t *io)
{
    ALL(16, 2), ALL(32, 10), ALL(64, 18);
    io[26] = (uint64_t)(__builtin_clzll(io[1]) | __builtin_ctzll(io[1]) << 8);
    io[27] = (uint64_t)__builtin_popcountll(io[0]);
}
