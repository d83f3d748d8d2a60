/* The portable signed swap under a name of its own, and a swap that finds what an earlier one left behind. */
#define point_swap_signed probe_portable
#define point_scale_signed portable_scale
#include "signed_swap.c"
#undef point_swap_signed

void point_swap_signed(point *p, point *q, share_word *first, share_word *second);

typedef struct {
    point p, q;
    union {
        share_word word;
        uint32_t room;
    } first, second;
} operands;

void probe_second_swap(operands *both)
{
    for (volatile uint8_t i = 0; i < 2; i++, both++)
        point_swap_signed(&both->p, &both->q, &both->first.word, &both->second.word);
}
