/* The scalar is r n + min(k, n - k), for a random r.
 *
 * This is the plain way to write it, in which each byte of the key passes through many rows of the product.
 * scalar_shared.c computes the same scalar without that leak.
 */
#include <blinding.h>

#include "random.h"

void ladder_scalar(ladder *l, const uint8_t key[KEY_BYTES])
{
    uint8_t factor[FACTOR_BYTES], scalar[SCALAR_BYTES + 1] = {0};

    random_bytes(factor, sizeof factor);
    factor[FACTOR_BYTES - 1] = (factor[FACTOR_BYTES - 1] & FACTOR_FREE_BITS) | FACTOR_TOP_BITS;
    factor[0] |= FACTOR_IS_ODD;

    key_as_scalar(scalar, key);
    for (uint8_t i = 0; i < FACTOR_BYTES; i++) {
        uint16_t sum = 0;
        for (uint8_t j = 0; j < FIELD_BYTES + 2; j++) {
            sum = (uint16_t)((sum >> 8) + scalar[i + j] + (uint16_t)factor[i] * group_orders[0][j]);
            scalar[i + j] = (uint8_t)sum;
        }
    }
    drop_doubled_bit(scalar);
    ladder_set_scalar(l, scalar);
}
