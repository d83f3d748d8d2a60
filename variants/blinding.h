/* How scalar_shared.c blinds a key of X25519. Each family of curves has a header of this name.
 * scalar_blinded.c gives the reasons for this recipe. */
#ifndef BLINDING_H
#define BLINDING_H

#include <string.h>

#include "group_orders.h"
#include "ladder.h"

/* The length of the factor r, the bits of its top byte that are set and those that are random, and whether
 * its lowest bit is set. */
#define FACTOR_BYTES 17
#define FACTOR_TOP_BITS 0x80
#define FACTOR_FREE_BITS 0x3f
#define FACTOR_IS_ODD 0

_Static_assert(LADDER_STEPS == 255 + 8 * FACTOR_BYTES, "scalar_shared.c needs steps = 391");

/* The length of each of `group_orders`. */
#define ORDER_BYTES 32

/* What ladder_scalar() is given a pointer to. */
typedef fe given_key;

/* Which of `group_orders` is that of the point's group. */
#define group_of(l) on_twist(l)

/* Clears a top bit of r n that no step handles. This ladder has a step for each. */
#define drop_doubled_bit(blinding) ((void)0)

/* Writes the number to which r n is added, over zeros. */
static inline void key_as_scalar(uint8_t *scalar, const uint8_t key[32])
{
    memcpy(scalar, key, 32);
    scalar[0] &= 0xf8;
    scalar[31] = (scalar[31] & 0x7f) | 0x40;
}

#endif
