#include "elements.h"

const fe fe_one = {{FIELD_ONE}}, curve_b = {{CURVE_B}};

uint8_t fe_decode(fe *r, const uint8_t bytes[FIELD_BYTES])
{
    static const fe prime = {{FIELD_PRIME}}, radix = {{FIELD_RADIX}};
    unsigned borrow = 0;

    for (uint8_t i = 0; i < FIELD_BYTES; i++) {
        r->bytes[i] = bytes[FIELD_BYTES - 1 - i];
        borrow = opaque(r->bytes[i] - (unsigned)prime.bytes[i] - borrow) >> 8 & 1;
    }
    if (borrow)
        fe_mul(r, r, &radix);
    return (uint8_t)borrow;
}

void fe_encode(uint8_t bytes[FIELD_BYTES], const fe *a)
{
    fe plain;

    fe_set(&plain, 1);
    fe_mul(&plain, a, &plain);
    for (uint8_t i = 0; i < FIELD_BYTES; i++)
        bytes[i] = plain.bytes[FIELD_BYTES - 1 - i];
}
