/* Keys beside the curve's order n. Nothing here branches on a key. */
#include "ladder.h"

const uint8_t curve_order[KEY_BYTES] = {CURVE_ORDER};

/* Byte i of a key, counted from its lowest. */
#define LOW(key, i) ((unsigned)(key)[KEY_BYTES - 1 - (i)])

/* The borrow out of a difference of bytes. */
static inline unsigned borrow_of(unsigned difference)
{
    return opaque(opaque(difference) >> 8 & 1);
}

uint8_t ladder_key_is_valid(const uint8_t key[KEY_BYTES])
{
    unsigned is_below = 0, any = 0;
    for (uint8_t i = 0; i < KEY_BYTES; i++) {
        is_below = borrow_of(LOW(key, i) - curve_order[i] - is_below);
        any |= LOW(key, i);
    }
    return (uint8_t)(is_below & ~(unsigned)zero_mask((uint8_t)any));
}

void ladder_fold_key(uint8_t folded[FIELD_BYTES + 1], const uint8_t key[KEY_BYTES])
{
    uint8_t negated[KEY_BYTES];
    unsigned borrow = 0, is_smaller = 0;
    for (uint8_t i = 0; i < KEY_BYTES; i++) {
        unsigned difference = curve_order[i] - LOW(key, i) - borrow;
        negated[i] = (uint8_t)difference;
        borrow = borrow_of(difference);
        is_smaller = borrow_of(negated[i] - LOW(key, i) - is_smaller);
    }

    /* The smaller of the two has no more bytes than a field element. */
    unsigned mask = opaque(0u - is_smaller), carry = is_smaller;
    for (uint8_t i = 0; i < FIELD_BYTES; i++) {
        carry |= (LOW(key, i) ^ ((LOW(key, i) ^ negated[i]) & mask)) << 2;
        folded[i] = (uint8_t)carry;
        carry >>= 8;
    }
    folded[FIELD_BYTES] = (uint8_t)carry;
}
