/* Scalars in whole words, and swap bits in two shares. `lean` and `hardened` are built on this. */
#ifndef SHARES_H
#define SHARES_H

#include "ladder.h"

#define WORD_BITS (8 * sizeof(unsigned))
#define SCALAR_LONGS ((LADDER_SWAPS + 31) / 32)
#define SCALAR_WORDS (SCALAR_LONGS * 32 / WORD_BITS)

/* A little-endian number with a bit for each swap. It has the same size on every core. */
typedef union {
    uint8_t bytes[4 * SCALAR_LONGS];
    uint16_t halves[2 * SCALAR_LONGS];
    uint32_t longs[SCALAR_LONGS];
    unsigned words[SCALAR_WORDS];
} long_scalar;

/* Whether the code takes extra care that no bus or register goes from one share of a word to the other. That is
 * so on the Weierstrass curves: no blinding hides the bits of their closing swaps, and `lean` does sums on its key. */
#define SHARES_KEEP_APART (CLOSING_SWAPS > 0)

/* What one load moves. Two loads of the key in a row would also show how its bytes differ. */
#ifdef __AVR__
typedef uint8_t key_piece;
#else
typedef unsigned __attribute__((may_alias)) key_piece;
#endif

/* A scalar part puts two numbers here whose xor is what ladder_set_scalar() takes, and then calls
 * ladder_set_shares() in place of that. It turns each into a share of the swap bits, in which the top bit is
 * that of step 0. */
extern long_scalar ladder_shares[2];
void ladder_set_shares(ladder *l);

/* ladder_set_shares() ends with this. A swap part that can use the shares defines it. For any other, the
 * default joins them in l->swaps. */
void ladder_swap_take_shares(ladder *l);

/* r = a, and r ^= a, by words. They are functions of their own, so that the compiler cannot interleave the
 * words of two shares. */
void ladder_copy(long_scalar *r, const long_scalar *a);
void ladder_xor(long_scalar *r, const long_scalar *a);

#endif
