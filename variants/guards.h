/* The checks of `--validate` that need no curve: that every swap and step was done, and the output stayed put.
 * Each curve's checks_validate.c includes this once. */
#include "stages.h"

static uintptr_t output_complement;
/* A word of each point from before the last swap, and all that any check so far has found wrong. */
static unsigned doubled_word, added_word, errors;

uint8_t ladder_guard_output(const uint8_t *out)
{
    return (uintptr_t)out == ~output_complement;
}

void ladder_guard_before_swap(const ladder *l)
{
    doubled_word = GUARDED_WORD(l->doubled);
    added_word = GUARDED_WORD(l->added);
}

/* A swap that is lost or inverted leaves a sound ladder on another scalar, which no later check could see. */
void ladder_guard_after_swap(const ladder *l)
{
    unsigned mask = opaque(-opaque(l->swaps[l->step / 8] & 1u));
    errors |= GUARDED_WORD(l->doubled) ^ doubled_word ^ ((doubled_word ^ added_word) & mask);
}

__attribute__((weak)) unsigned ladder_swap_errors(void)
{
    return 0;
}

__attribute__((weak)) uint16_t ladder_swap_checksum(void)
{
    return 0;
}

static uint16_t swaps_checksum(const ladder *l)
{
    return checksum(l->swaps, SCALAR_BYTES) + ladder_swap_checksum();
}

void check_prepare(ladder *l)
{
    l->checksum = swaps_checksum(l);
}

/* Nonzero unless every step ran once, and swapped by the swap bits that the ladder began with. */
static uint8_t steps_differ(ladder *l)
{
    /* Eight steps rotate a byte back to what it was. The last byte may have had fewer. */
    uint8_t *last = &l->swaps[SCALAR_BYTES - 1];
    for (uint16_t step = LADDER_SWAPS; step % 8; step++)
        *last = rotate_left(*last);

    uint32_t wrong = (swaps_checksum(l) ^ l->checksum) | (l->step ^ LADDER_SWAPS) | (l->steps_done ^ LADDER_STEPS);
    wrong |= errors | ladder_swap_errors();
    wrong |= wrong >> 16;
    return (uint8_t)(wrong | wrong >> 8);
}
