/* The swap of ../signed_swap.h, for two points that share their Z. Its common factor goes to Z and x Z too. */
#ifndef SIGNED_SWAP_H
#define SIGNED_SWAP_H

#include "field.h"
#include "share_word.h"

/* `state` is X0, X1, Z and T. It rotates *first and *second left by one bit. The bit that arrives at the bottom
 * of each is its share, and its sign is 2 share - 1. With rho = 0x801 | (Z.halves[0] & 0x7fe), it then sets
 *
 *     (X0, X1) = s1 rho (X0 + X1) +- s2 rho (X0 - X1),   (Z, T) = 2 s1 rho (Z, T).
 *
 * rho and the routine's masks are taken from Z and from X0 - X1, so Z must be random. */
void co_z_swap_signed(fe state[4], share_word *first, share_word *second);

#define SWAP_SIGNED(p, q, first, second) co_z_swap_signed((fe *)(p), first, second)

/* Two `unsigned` numbers, which come back in registers. The lower is c, and the upper is m. */
#if UINT_MAX > 0xffff
typedef uint64_t factor_pair;
#else
typedef uint32_t factor_pair;
#endif

/* The two routines below follow the standard calling convention. The portable ones are weak. */

/* Rotates *word, and returns c and a mask m, where c - m is the share's sign times 0x801 | (middle & 0x7fe).
 * Both fit a digit of fe_scale_masked(). `noise` is a random element, which is left as it was. */
factor_pair signed_factor(fe *noise, share_word *word, unsigned middle);

/* For R = 2^(8 FIELD_BYTES), sets r to (c - m) a + m R modulo R, and returns what lies above. r may be a.
 * A digit has 31 bits on a core with Arm's DSP instructions, and 16 on any other. */
unsigned fe_scale_masked(fe *r, const fe *a, unsigned c, unsigned m);

#endif
