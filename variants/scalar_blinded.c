/* The scalar is key + r n, for a random r and the order n of the point's group.
 *
 * Both orders lie within 2^128 of 2^255, so a short r would leave the top half of the key bare.
 * This r has 136 bits. The top two are 10, which fixes the ladder's length.
 */
#include <string.h>

#include "ladder.h"
#include "random.h"

#define FACTOR_BYTES 17

_Static_assert(LADDER_STEPS == 255 + 8 * FACTOR_BYTES, "scalar_blinded.c needs steps = 391");

/* Of the curve, then of its twist: X25519 takes points of both. */
static const uint8_t group_orders[2][32] = {
    {0x68, 0x9f, 0xae, 0xe7, 0xd2, 0x18, 0x93, 0xc0, 0xb2, 0xe6, 0xbc, 0x17, 0xf5, 0xce, 0xf7, 0xa6,
     0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x80},
    {0x74, 0x60, 0x51, 0x18, 0x2d, 0xe7, 0x6c, 0x3f, 0x4d, 0x19, 0x43, 0xe8, 0x0a, 0x31, 0x08, 0x59,
     0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f},
};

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
