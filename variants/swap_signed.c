/* The swap of signed_swap.h, on two shares of each swap bit. */
#include <string.h>

#include "random.h"
#include "shares.h"
#include "signed_swap.h"

#define SHARE_BITS (8 * sizeof(share_word))
#define SHARE_WORDS (sizeof(long_scalar) / sizeof(share_word))

/* The word that holds the last swap's bit. The swaps do not rotate it all the way round. */
#define LAST_WORD (SHARE_WORDS - 1 - (LADDER_SWAPS - 1) / SHARE_BITS)
#define LAST_TURNS (LADDER_SWAPS % SHARE_BITS)

static uint8_t has_shares;
static unsigned final_sums[2];

/* The sum of a share's words. The two shares are summed apart, since a joint sum would not be masked. */
__attribute__((noinline)) static unsigned sum_of(const long_scalar *share)
{
    unsigned sum = 0;
    for (uint8_t i = 0; i < SHARE_WORDS; i++)
        sum += ((const share_word *)share)[i];
    return sum;
}

/* Overwrites the registers in which sum_of() has left the words of one share, before it loads the other. */
static inline void forget_share(void)
{
    static const long_scalar blank;
    if (SHARES_KEEP_APART) {
        __asm__ volatile("" ::: "memory");
        __asm__ volatile("" : : "r"(sum_of(&blank)) : "memory");
    }
}

/* What that sum will be after the last swap. */
__attribute__((noinline)) static unsigned final_sum_of(const long_scalar *share)
{
    unsigned last = ((const share_word *)share)[LAST_WORD];
    share_word turned = (share_word)(last << LAST_TURNS | last >> 1 >> (SHARE_BITS - 1 - LAST_TURNS));
    return sum_of(share) - last + turned;
}

/* The steps get shares of their own, so that what they show says nothing of a share that is stored. */
void ladder_swap_take_shares(ladder *l)
{
    long_scalar *first = &ladder_shares[0], *second = &ladder_shares[1], fresh;
    (void)l;

    random_bytes(fresh.bytes, sizeof fresh);
    ladder_xor(first, &fresh);
    ladder_xor(first, second);
    ladder_copy(second, &fresh);
    if (LADDER_VALIDATES) {
        final_sums[0] = final_sum_of(first);
        forget_share();
        final_sums[1] = final_sum_of(second);
    }
    has_shares = 1;
}

/* A scalar part that knows no shares has left the swap bits in l->swaps. */
void ladder_swap_prepare(ladder *l)
{
    if (!has_shares) {
        memset(ladder_shares, 0, sizeof ladder_shares);
        for (uint8_t i = 0; i < SCALAR_BYTES; i++)
            ladder_shares[0].bytes[sizeof(long_scalar) - 1 - i] = l->swaps[i];
        memset(l->swaps, 0, SCALAR_BYTES);
        ladder_swap_take_shares(l);
    }
    has_shares = 0;
}

void ladder_swap(ladder *l, uint8_t bits)
{
    unsigned word = SHARE_WORDS - 1 - l->step / SHARE_BITS;
    (void)bits;
    share_word *first = (share_word *)&ladder_shares[0], *second = (share_word *)&ladder_shares[1];
    SWAP_SIGNED(&l->doubled, &l->added, first + word, second + word);
}

/* The swap rotates the very word that it takes its share from. So the sums show a flipped share, and a swap
 * that was skipped or took the wrong word, whatever the swap bit was. */
unsigned ladder_swap_errors(void)
{
    unsigned errors = opaque(sum_of(&ladder_shares[0]) ^ final_sums[0]);
    forget_share();
    return errors | (sum_of(&ladder_shares[1]) ^ final_sums[1]);
}
