/* The result of a ladder whose key is masked: x / z is computed as the difference of two random numbers. */
#include <string.h>

#include "random.h"
#include "stages.h"

fe ladder_result_mask;

void ladder_result_shares(ladder *l, fe *result)
{
    fe *inverse = &l->scratch[1], *mask = &ladder_result_mask;

    /* Both shares are products with the inverse, so that both are 0 for the point at infinity. */
    fe_invert(inverse, &l->doubled.z);
    random_bytes(mask->bytes, sizeof *mask);
    fe_add(result, mask, &l->doubled.x);
    fe_mul(result, result, inverse);
    fe_mul(mask, mask, inverse);
    /* Lazy reduction keeps parity, and the two parities together would tell something of x. */
    fe_reduce(mask);
}

void ladder_result_join(uint8_t out[32])
{
    fe result;

    memcpy(&result, out, sizeof result);
    fe_sub(&result, &result, &ladder_result_mask);
    fe_reduce(&result);
    memcpy(out, &result, sizeof result);
}
