/* The scalar is the key. */
#include "ladder.h"

_Static_assert(LADDER_STEPS == 255, "scalar_plain.c needs steps = 255");

void ladder_scalar(ladder *l, const fe *key)
{
    ladder_set_scalar(l, key->bytes);
}
