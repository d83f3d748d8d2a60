/* The flaw: the Cortex-M4 divides in a time that depends on the operands, and here one is the key. */
#include "ladder.h"

static volatile uint32_t modulus = 97, check_digit;

void ladder_scalar(ladder *l, const fe *key)
{
#ifdef MENDED
    check_digit = key->words[3] * modulus;
#else
    check_digit = key->words[3] % modulus;
#endif
    ladder_set_scalar(l, key->bytes);
}
