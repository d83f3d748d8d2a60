/* The scalar is key + r n, for a random r and the order n of the point's group.
 *
 * Both orders lie within 2^128 of 2^255, so a short r would leave the top half of the key bare.
 * This r has 136 bits. The top two are 10, which fixes the ladder's length.
 *
 * This is the plain way to write it, and one trace of the loop below shows much of the key: each key byte
 * passes through up to 17 rows. scalar_shared.c computes the same scalar without that leak.
 */
#include <string.h>

#include "group_orders.h"
#include "ladder.h"
#include "random.h"

#define FACTOR_BYTES 17

_Static_assert(LADDER_STEPS == 255 + 8 * FACTOR_BYTES, "scalar_blinded.c needs steps = 391");

void ladder_scalar(ladder *l, const fe *key)
{
    const uint8_t *order = group_orders[on_twist(l)];
    uint8_t factor[FACTOR_BYTES], scalar[SCALAR_BYTES];

    random_bytes(factor, sizeof factor);
    factor[FACTOR_BYTES - 1] = (factor[FACTOR_BYTES - 1] & 0x3f) | 0x80;

    memcpy(scalar, key, 32);
    for (uint8_t i = 0; i < FACTOR_BYTES; i++) {
        uint8_t *row = scalar + i;
        uint16_t sum = 0;
        for (uint8_t j = 0; j < 32; j++) {
            sum = (uint16_t)((sum >> 8) + row[j] + (uint16_t)factor[i] * order[j]);
            row[j] = (uint8_t)sum;
        }
        row[32] = (uint8_t)(sum >> 8);
    }
    ladder_set_scalar(l, scalar);
}
