/* The flaw: the generator is asked for one byte, which then fills the whole blinding factor. */
#include <string.h>

#include "random.h"

static void draw_factor(uint8_t *factor, size_t size)
{
#ifdef MENDED
    random_bytes(factor, size);
#else
    random_bytes(factor, 1);
    memset(factor, factor[0], size);
#endif
}

#define random_bytes draw_factor
#include "scalar_blinded.c"
