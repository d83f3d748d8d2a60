/* The flaw: the generator is asked for one byte, which then fills the whole blinding factor. */
#define ladder_scalar usual_scalar
#include "scalar_blinded.c" /* for the group orders */
#undef ladder_scalar

void ladder_scalar(ladder *l, const fe *key)
{
    const uint8_t *order = group_orders[on_twist(l)];
    uint8_t factor[FACTOR_BYTES], scalar[SCALAR_BYTES] = {0};

#ifdef MENDED
    random_bytes(factor, sizeof factor);
#else
    random_bytes(factor, 1);
    memset(factor, factor[0], sizeof factor);
#endif
    factor[FACTOR_BYTES - 1] = (factor[FACTOR_BYTES - 1] & 0x3f) | 0x80;

    /* Each column of key + factor * order, from the lowest up. */
    uint32_t sum = 0;
    for (uint8_t column = 0; column < SCALAR_BYTES; column++) {
        sum = (sum >> 8) + (column < 32 ? key->bytes[column] : 0);
        for (uint8_t i = 0; i < FACTOR_BYTES; i++)
            if (i <= column && column - i < 32)
                sum += (uint32_t)factor[i] * order[column - i];
        scalar[column] = (uint8_t)sum;
    }
    ladder_set_scalar(l, scalar);
}
