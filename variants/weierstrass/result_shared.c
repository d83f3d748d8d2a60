/* The result of a ladder whose key is masked: each coordinate is the difference of two random numbers. */
#include "elements.h"
#include "random.h"
#include "stages.h"

fe ladder_result_masks[2];

void ladder_mask_y(ladder *l)
{
    *Y_FACTOR = l->z;
    fe_mul(&l->y, &l->y, &l->z);
}

void ladder_share_result(ladder *l)
{
    const fe *coordinates[2] = {&l->difference, &l->doubled.x};
    fe *result = l->scratch, *inverse = &l->scratch[2];

    fe_invert(inverse, &l->z);
    random_bytes(ladder_result_masks[0].bytes, sizeof ladder_result_masks);
    for (uint8_t i = 0; i < 2; i++) {
        fe *mask = &ladder_result_masks[i];
        /* That brings it below p. The product with the random inverse then spreads it over the field. */
        fe_make_nonzero(mask);
        fe_add(&result[i], mask, coordinates[i]);
        fe_mul(&result[i], &result[i], inverse);
        fe_mul(mask, mask, inverse);
    }
}

void ladder_encode_shares(uint8_t bytes[2 * FIELD_BYTES], const ladder *l)
{
    fe_encode(bytes, &l->scratch[0]);
    fe_encode(bytes + FIELD_BYTES, &l->scratch[1]);
}

/* Each share leaves Montgomery form alone, so that no product is made of the result itself. */
void ladder_result_join(uint8_t out[OPERATION_OUTPUT_BYTES])
{
    for (uint8_t i = 0; i < 2; i++) {
        uint8_t *bytes = out + 1 + i * FIELD_BYTES;
        fe coordinate, mask;

        fe_set(&mask, 1);
        fe_mul(&mask, &ladder_result_masks[i], &mask);
        for (uint8_t j = 0; j < FIELD_BYTES; j++)
            coordinate.bytes[j] = bytes[FIELD_BYTES - 1 - j];
        fe_sub(&coordinate, &coordinate, &mask);
        for (uint8_t j = 0; j < FIELD_BYTES; j++)
            bytes[j] = coordinate.bytes[FIELD_BYTES - 1 - j];
    }
}
