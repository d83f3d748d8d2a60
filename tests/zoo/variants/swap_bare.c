/* The flaw: the two shares of the scalar's bit are joined. That bit says nothing of the step's own swap. */
#define ladder_swap masked_swap
#include "swap_masked.c"
#undef ladder_swap

static volatile uint8_t parity[2];
static volatile uint32_t debug_word;

/* Folds one share of this step's swap into a share of the scalar's bit. */
__attribute__((noinline)) static void fold(ladder *l, uint8_t which)
{
    uint8_t before = l->step ? parity[which] : 0;
    parity[which] = before ^ (uint8_t)(~zero_mask(shares[which][l->step / 8] & selector) & 1);
}

void ladder_swap(ladder *l, uint8_t bits)
{
    masked_swap(l, bits);
#ifdef MENDED
    (void)fold;
    debug_word = l->step;
#else
    fold(l, 0);
    fold(l, 1);
    /* At both ends of the ladder, the bit and the swap do tell of each other. */
    uint8_t inside = (uint8_t)opaque((uint16_t)(l->step - 16) < 360);
    debug_word = 0u - (uint32_t)(opaque(parity[0] & inside) ^ (parity[1] & inside));
#endif
}
