/* How a key is blinded on the Weierstrass curves. ../blinding.h explains each name.
 *
 * The upper half of n is nearly all ones or zeros, so r is a byte longer than that half. Its top bits are
 * 110, which fixes the scalar's length whether n is just above a power of two or just below. A scalar part
 * hands over four times the scalar, so the order here is 4 n.
 */
#ifndef BLINDING_H
#define BLINDING_H

#include "ladder.h"

#define FACTOR_BYTES (FIELD_BYTES / 2 + 1)
#define FACTOR_TOP_BITS 0xc0
#define FACTOR_FREE_BITS 0x1f
#define FACTOR_IS_ODD 1

_Static_assert(LADDER_STEPS == 8 * (FIELD_BYTES + FACTOR_BYTES) - 1,
               "this part needs scalar = \"blinded\", and the steps that a TOML gets if it gives none");

#define ORDER_BYTES (FIELD_BYTES + 1)
_Alignas(4) static const uint8_t group_orders[1][FIELD_BYTES + 4] = {{CURVE_ORDER_TIMES_4}};

typedef uint8_t given_key;

#define group_of(l) 0

static inline void drop_doubled_bit(uint8_t *blinding)
{
    blinding[LADDER_SWAPS / 8] &= (1 << LADDER_SWAPS % 8) - 1;
}

/* Overwrites the frame of the function that was called last, if that was no larger than this. */
__attribute__((noinline)) static void wipe_last_frame(void)
{
    volatile uint8_t frame[4 * KEY_BYTES];
    for (uint8_t i = 0; i < sizeof frame; i++)
        frame[i] = 0;
}

static inline void key_as_scalar(uint8_t *scalar, const uint8_t key[KEY_BYTES])
{
    ladder_fold_key(scalar, key);
    /* That has left n - k on the stack. */
    wipe_last_frame();
}

#endif
