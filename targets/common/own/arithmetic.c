/* The integer helpers that clang calls on Arm and the MSP430, beyond those in the targets' own folders.
 *
 * As in any C library, a division branches on its operands and a shift on its count. All are weak, so
 * that outside code can bring its own.
 */
#include <stdint.h>

#define WEAK __attribute__((weak))

#ifndef __AVR__
typedef union {
    uint64_t whole;
    struct {
        uint32_t low, high;
    };
} halves;

#ifdef __arm__
#define __ashldi3 __aeabi_llsl
#define __lshrdi3 __aeabi_llsr
#define __ashrdi3 __aeabi_lasr
#endif

WEAK uint64_t __ashldi3(uint64_t value, int count)
{
    halves x = {value};
    if (count & 32)
        x.high = x.low << (count & 31), x.low = 0;
    else if (count)
        x.high = x.high << count | x.low >> (32 - count), x.low <<= count;
    return x.whole;
}

WEAK uint64_t __lshrdi3(uint64_t value, int count)
{
    halves x = {value};
    if (count & 32)
        x.low = x.high >> (count & 31), x.high = 0;
    else if (count)
        x.low = x.low >> count | x.high << (32 - count), x.high >>= count;
    return x.whole;
}

WEAK int64_t __ashrdi3(int64_t value, int count)
{
    halves x = {(uint64_t)value};
    int32_t high = (int32_t)x.high;
    if (count & 32)
        x.low = (uint32_t)(high >> (count & 31)), x.high = (uint32_t)(high >> 31);
    else if (count)
        x.low = x.low >> count | x.high << (32 - count), x.high = (uint32_t)(high >> count);
    return (int64_t)x.whole;
}

/* For arithmetic.S: replaces {a, b} by {a / b, a % b}. */
void ladderlab_divide_unsigned(uint64_t pair[2])
{
    uint64_t quotient = pair[0], remainder = 0;
    for (int i = 0; i < 64; i++) {
        int overflow = (int64_t)remainder < 0;
        remainder += remainder + ((int64_t)quotient < 0);
        quotient += quotient;
        if (overflow || remainder >= pair[1])
            remainder -= pair[1], quotient++;
    }
    pair[0] = quotient, pair[1] = remainder;
}

void ladderlab_divide_signed(uint64_t pair[2])
{
    int a_negative = (int64_t)pair[0] < 0, b_negative = (int64_t)pair[1] < 0;
    if (a_negative)
        pair[0] = -pair[0];
    if (b_negative)
        pair[1] = -pair[1];
    ladderlab_divide_unsigned(pair);
    if (a_negative != b_negative)
        pair[0] = -pair[0];
    if (a_negative)
        pair[1] = -pair[1];
}
#endif

#ifdef __arm__
/* The quotient goes to r0 and the remainder to r1, as the halves of a 64-bit result do. */
WEAK uint64_t __aeabi_uidivmod(uint32_t a, uint32_t b)
{
    halves x = {.low = 0, .high = a};
    for (int shift = 31; shift >= 0; shift--)
        if (x.high >> shift >= b)
            x.high -= b << shift, x.low |= 1u << shift;
    return x.whole;
}

WEAK uint64_t __aeabi_idivmod(int32_t a, int32_t b)
{
    halves x = {__aeabi_uidivmod(a < 0 ? -(uint32_t)a : (uint32_t)a, b < 0 ? -(uint32_t)b : (uint32_t)b)};
    if ((a < 0) != (b < 0))
        x.low = -x.low;
    if (a < 0)
        x.high = -x.high;
    return x.whole;
}

WEAK uint32_t __aeabi_uidiv(uint32_t a, uint32_t b)
{
    return (uint32_t)__aeabi_uidivmod(a, b);
}

WEAK int32_t __aeabi_idiv(int32_t a, int32_t b)
{
    return (int32_t)__aeabi_idivmod(a, b);
}

/* From 16-bit products whose sums cannot overflow, so no carry needs a branch. */
WEAK uint64_t __aeabi_lmul(uint64_t a, uint64_t b)
{
    halves x = {a}, y = {b}, r;
    uint32_t x0 = x.low & 0xFFFF, x1 = x.low >> 16, y0 = y.low & 0xFFFF, y1 = y.low >> 16;
    /* Otherwise clang sees a wide product in what follows, and calls this function for it. */
    __asm__("" : "+l"(x0), "+l"(x1), "+l"(y0), "+l"(y1));
    uint32_t middle = x1 * y0 + (x0 * y0 >> 16);
    uint32_t other = x0 * y1 + (middle & 0xFFFF);
    r.low = x.low * y.low;
    r.high = x1 * y1 + (middle >> 16) + (other >> 16) + x.low * y.high + x.high * y.low;
    return r.whole;
}
#endif

#if !defined(__ARM_FEATURE_CLZ)
WEAK int __clzsi2(uint32_t x)
{
    int count = 32;
    for (; x; x >>= 1) {
        count--;
        /* Otherwise clang knows this loop, and calls this function for it. */
        __asm__ volatile("" : "+r"(count));
    }
    return count;
}
#endif
