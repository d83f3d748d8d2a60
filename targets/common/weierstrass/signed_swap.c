/* signed_swap.h in C. Each core replaces signed_factor(), which alone touches a share, by the instructions
 * that ../signed_swap.c explains.
 *
 * A factor +-rho would show its sign in its upper bits, so it exists only as c - m. The sum c a + m ~a + m
 * has no negative term, and is (c - m) a + m R. With its top digit t, and e = R modulo p,
 *
 *     (c - m) a = its other digits + t e - m e.
 *
 * The terms are added in that order, since t - m is small and would show the sign too.
 */
#include "signed_swap.h"

#include "limb.h"

typedef limb digit;

#define DIGITS (FIELD_BYTES / sizeof(digit))
#define DIGIT_BITS (8 * sizeof(digit))

/* This one leaves the registers and buses to the compiler, and so hides less than the assembly does. */
__attribute__((weak)) factor_pair signed_factor(fe *noise, share_word *word, unsigned middle)
{
    unsigned mask = 0x4000 + (noise->halves[8] >> 1);
    return masked_factor(word, 0x801 | (middle & 0x7fe), mask) | (factor_pair)mask << 8 * sizeof mask;
}

__attribute__((weak)) unsigned fe_scale_masked(fe *r, const fe *a, unsigned c, unsigned m)
{
    unsigned carry = m;
#pragma clang loop unroll_count(2)
    for (unsigned i = 0; i < DIGITS; i++) {
        unsigned plain = ((const digit *)a)[i], complement = opaque((digit)~plain);
        product sum = (product)c * plain + carry + (product)m * complement;
        ((digit *)r)[i] = (digit)sum;
        carry = (unsigned)(sum >> DIGIT_BITS);
    }
    return carry;
}

/* Multiplies `count` elements by the signed factor of a share. The middle one gives the masks. */
__attribute__((noinline)) static void scale(fe *r, unsigned count, share_word *word, unsigned middle)
{
    static const fe e = {{FIELD_ONE}};
    factor_pair factor = signed_factor(r + count / 2, word, middle);
    unsigned c = (unsigned)factor, m = (unsigned)(factor >> 8 * sizeof m);
    fe excess, folded;

    fe_scale_masked(&excess, &e, m, 0);
    for (; count; count--, r++) {
        fe_scale_masked(&folded, &e, fe_scale_masked(r, r, c, m), 0);
        /* An operand must be below p, so the top bit moves to the term that has room for it. */
        digit *top = (digit *)r + DIGITS - 1, top_bit = *top & (digit)1 << (DIGIT_BITS - 1);
        *top ^= top_bit;
        ((digit *)&folded)[DIGITS - 1] += top_bit;
        fe_add(r, r, &folded);
        fe_sub(r, r, &excess);
    }
}

__attribute__((weak)) void co_z_swap_signed(fe state[4], share_word *first, share_word *second)
{
    fe *X0 = &state[0], *X1 = &state[1], *Z = &state[2], *T = &state[3], gap;
    unsigned middle = Z->halves[0];

    fe_sub(&gap, X0, X1);
    fe_add(X1, X0, X1);
    fe_add(Z, Z, Z);
    fe_add(T, T, T);
    scale(X1, 3, first, middle);
    scale(&gap, 1, second, middle);
    fe_add(X0, X1, &gap);
    fe_sub(X1, X1, &gap);
}
