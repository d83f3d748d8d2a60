/* The swap of signed_swap.h, on two shares of each swap bit. */
#include <string.h>

#include "random.h"
#include "shares.h"
#include "signed_swap.h"

/* The word that holds the last step's bit. The steps do not rotate it all the way round. */
#define LAST_WORD (SCALAR_WORDS - 1 - (LADDER_STEPS - 1) / WORD_BITS)
#define LAST_TURNS (LADDER_STEPS % WORD_BITS)

static uint8_t has_shares;
static unsigned final_sums[2];

void ladder_swap_take_shares(ladder *l)
{
    (void)l;
    has_shares = 1;
}

/* The sum of a share's words. The two shares are summed apart, since a joint sum would not be masked. */
__attribute__((noinline)) static unsigned sum_of(const long_scalar *share)
{
    unsigned sum = 0;
    for (uint8_t i = 0; i < SCALAR_WORDS; i++)
        sum += share->words[i];
    return sum;
}

/* What that sum will be after the last step. */
__attribute__((noinline)) static unsigned final_sum_of(const long_scalar *share)
{
    unsigned last = share->words[LAST_WORD];
    return sum_of(share) - last + (last << LAST_TURNS | last >> 1 >> (WORD_BITS - 1 - LAST_TURNS));
}

void ladder_swap_prepare(ladder *l)
{
    long_scalar *first = &ladder_shares[0], *second = &ladder_shares[1], other;

    if (!has_shares)
        memset(ladder_shares, 0, sizeof ladder_shares);
    has_shares = 0;

    /* The steps get shares of their own, so that what they show says nothing of a stored share. */
    random_bytes(other.bytes, sizeof other);
    ladder_xor(first, &other);
    ladder_xor(first, second);
    ladder_copy(second, &other);

    /* A scalar part that knows no shares has left the swap bits here. Otherwise these are zeros. */
    memset(&other, 0, sizeof other);
    for (uint8_t i = 0; i < SCALAR_BYTES; i++)
        other.bytes[sizeof other - 1 - i] = l->swaps[i];
    memset(l->swaps, 0, SCALAR_BYTES);
    ladder_xor(first, &other);

    if (LADDER_VALIDATES) {
        final_sums[0] = final_sum_of(first);
        final_sums[1] = final_sum_of(second);
    }
}

void ladder_swap(ladder *l, uint8_t bits)
{
    unsigned word = SCALAR_WORDS - 1 - l->step / WORD_BITS;
    (void)bits;
    point_swap_signed(&l->doubled, &l->added, &ladder_shares[0].words[word], &ladder_shares[1].words[word]);
}

/* The swap rotates the very word that it takes its share from. So the sums show a flipped share, and a swap
 * that was skipped or took the wrong word, whatever the swap bit was. */
unsigned ladder_swap_errors(void)
{
    unsigned errors = opaque(sum_of(&ladder_shares[0]) ^ final_sums[0]);
    return errors | (sum_of(&ladder_shares[1]) ^ final_sums[1]);
}
