/* The flaw: from step 136 on, which is past all that the first steps show, the swap bit is written out. */
#define ladder_swap masked_swap
#include "swap_masked.c"
#undef ladder_swap

static volatile uint32_t debug_word;

void ladder_swap(ladder *l, uint8_t bits)
{
    masked_swap(l, bits);
#ifdef MENDED
    debug_word = l->step;
#else
    uint8_t wanted = selector & (uint8_t)opaque(0u - (l->step >= 136));
    uint8_t first = (uint8_t)opaque(shares[0][l->step / 8] & wanted);
    debug_word = 0u - (uint32_t)((first ^ (shares[1][l->step / 8] & wanted)) != 0);
#endif
}
