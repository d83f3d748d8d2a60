/* The scalar of scalar_blinded.c, key + r n, from a key that is kept in shares.
 *
 * Between runs the key is first + second - blinding, as a long_scalar. `first` and `second` are random, and
 * `blinding` is the last run's r n. So even the sum of the first two is not the key. Each run renews all
 * three, and turns that sum into two shares of the swap bits without ever computing it.
 *
 * A part that wants only add(), subtract() and to_xor_share() defines SHARE_ARITHMETIC_ONLY and includes this.
 */
#include <string.h>

#include "random.h"
#include "shares.h"

/* r += a, or r -= a if `negated` is all ones. */
__attribute__((noinline)) static void add(long_scalar *r, const long_scalar *a, unsigned negated)
{
    unsigned carry = negated & 1;
    for (uint8_t i = 0; i < SCALAR_WORDS; i++) {
        unsigned left = r->words[i], right = a->words[i] ^ negated, sum = left + right + carry;
        r->words[i] = sum;
        /* A comparison would become a branch on the small cores. */
        carry = opaque((left & right) | ((left | right) & ~sum)) >> (WORD_BITS - 1);
    }
}

static void subtract(long_scalar *r, const long_scalar *a)
{
    add(r, a, ~0u);
}

/* A word of a share. Where shares are kept apart, it is loaded and stored just as the code says. */
#if SHARES_KEEP_APART
#define WORD(share, i) (((volatile unsigned *)(share)->words)[i])
#else
#define WORD(share, i) ((share)->words[i])
#endif

/* `value`. Where shares are kept apart, zeros pass over the ALU's buses between its making and its use. */
static inline unsigned spaced(unsigned value)
{
    if (SHARES_KEEP_APART) {
        unsigned zero = 0, another = 0;
        __asm__ volatile("" : "+r"(zero), "+r"(another) : "r"(value));
        __asm__ volatile("" : "+r"(value) : "r"(zero ^ another));
    }
    return value;
}

/* Sets r to (a + b) ^ b, by Goubin's conversion (CHES 2001). r comes in holding random bits.
 *
 * The carries c into the bits of a word satisfy c = 2 (c (a ^ b) ^ a b) + the carry from the word below, and
 * r is a ^ c. Each round of that formula makes one more bit right. It runs on c ^ mask, where mask is twice
 * the random number. */
__attribute__((noinline)) static void to_xor_share(long_scalar *r, const long_scalar *a, const long_scalar *b)
{
    /* The lowest bit needs a mask too, unless it is public. The top random bit masks nothing else of use. */
    unsigned carry = SHARES_KEEP_APART ? WORD(r, SCALAR_WORDS - 1) >> (WORD_BITS - 1) : 0, carry_mask = carry;
    for (uint8_t i = 0; i < SCALAR_WORDS; i++) {
        unsigned left = WORD(a, i);
        (void)WORD(r, i);
        unsigned right = WORD(b, i), noise = WORD(r, i);
        unsigned mask = opaque(noise << 1 | carry_mask), masked_left = spaced(opaque(left ^ mask));
        unsigned half = spaced(opaque(noise ^ (masked_left & right)));
        unsigned correction = opaque(half ^ (spaced(mask) & left));
        unsigned carried = noise;
        for (uint8_t round = 0; round < WORD_BITS; round++) {
            unsigned carries = opaque(carried << 1 | carry);
            carried = opaque(opaque(correction ^ (carries & left)) ^ (carries & right));
        }
        WORD(r, i) = masked_left ^ opaque(carried << 1 | carry);
        carry = spaced(carried >> (WORD_BITS - 1));
        carry_mask = spaced(noise) >> (WORD_BITS - 1);
    }
}

#ifndef SHARE_ARITHMETIC_ONLY
#include <blinding.h>

#include "limb.h"

_Static_assert(LADDER_KEY == LADDER_KEY_SHARES, "scalar_shared.c needs key = \"shares\"");

struct {
    long_scalar first, second, blinding;
} ladder_key;

/* r n for a new r, and the order n of this group. */
static void draw_blinding(long_scalar *blinding, uint8_t group)
{
    enum { ROWS = (FACTOR_BYTES - 1) / sizeof(limb) + 1, COLUMNS = (ORDER_BYTES - 1) / sizeof(limb) + 1 };
    enum { LIMBS = sizeof(long_scalar) / sizeof(limb), TOP_AT = (FACTOR_BYTES - 1) % sizeof(limb) * 8 };
    _Static_assert(ROWS + COLUMNS <= LIMBS + 1, "only the last carry, which is then 0, may lack a place");
    const limb *order = (const limb *)group_orders[group];
    /* Whole words are drawn, so that these and all later random bytes can be moved as words. */
    limb factor[(FACTOR_BYTES + 3) / 4 * 4 / sizeof(limb)];

    random_bytes((uint8_t *)factor, sizeof factor);
    factor[ROWS - 1] &= ((limb)(FACTOR_FREE_BITS + 1) << TOP_AT) - 1;
    factor[ROWS - 1] |= (limb)FACTOR_TOP_BITS << TOP_AT;
    factor[0] |= FACTOR_IS_ODD;

    memset(blinding, 0, sizeof *blinding);
    for (uint8_t i = 0; i < ROWS; i++) {
        limb *row = (limb *)blinding + i;
        product sum = 0;
        for (uint8_t j = 0; j < COLUMNS; j++) {
            sum = (sum >> 8 * sizeof(limb)) + row[j] + (product)factor[i] * order[j];
            row[j] = (limb)sum;
        }
        if (ROWS + COLUMNS <= LIMBS || i + COLUMNS < LIMBS)
            row[COLUMNS] = (limb)(sum >> 8 * sizeof(limb));
    }
    drop_doubled_bit(blinding->bytes);
}

void ladder_key_load(const uint8_t key[OPERATION_KEY_BYTES])
{
    long_scalar *first = &ladder_key.first, *second = &ladder_key.second;

    memset(second, 0, sizeof *second);
    key_as_scalar(second->bytes, key);
    /* The key is overwritten where it lies, and the work that follows clears it from the registers. */
    random_bytes(first->bytes, sizeof *first);
    subtract(second, first);
    draw_blinding(&ladder_key.blinding, 0);
    add(second, &ladder_key.blinding, 0);
}

void ladder_scalar(ladder *l, const given_key *key)
{
    long_scalar *first = &ladder_key.first, *second = &ladder_key.second;
    long_scalar *blinding = &ladder_shares[0], *shift = &ladder_shares[1];
    (void)key;

    draw_blinding(blinding, group_of(l));
    random_bytes(shift->bytes, sizeof *shift);
    add(first, shift, 0);
    subtract(second, shift);
    /* The new blinding goes in before the old one comes out, so that the sum is never the key. */
    add(first, blinding, 0);
    subtract(second, &ladder_key.blinding);
    ladder_copy(&ladder_key.blinding, blinding);

    random_bytes(ladder_shares[0].bytes, sizeof(long_scalar));
    to_xor_share(&ladder_shares[0], first, second);
    ladder_copy(&ladder_shares[1], second);
    ladder_set_shares(l);
}
#endif
