/* The scalar of scalar_plain.c. Each word of the key is read once, and masked before anything else is done.
 *
 * With h = (n + 1) / 2 and d = k - h, the smaller of k and n - k is h + d if d is negative, and otherwise
 * h + ~d. So the scalar takes two additions of public numbers, and between them a complement by the sign of d.
 * All of that is done on two shares, whose xor is four times the number.
 */
#define SHARE_ARITHMETIC_ONLY
#include "../scalar_shared.c"

_Static_assert(LADDER_STEPS == 8 * FIELD_BYTES + 1, "scalar_masked.c needs the curve's own number of steps");
_Static_assert(LADDER_KEY == LADDER_KEY_IN_PLACE, "scalar_masked.c needs key = \"in place\"");

#define TOP (SCALAR_LONGS - 1)

/* The xor of the shares becomes the key's bytes in their own order, and zeros after them. */
static void load_key(long_scalar *masked, long_scalar *mask, const uint8_t key[KEY_BYTES])
{
    enum { WHOLE = KEY_BYTES / sizeof(key_piece), ODD_BYTES = KEY_BYTES % sizeof(key_piece) };
    _Static_assert(ODD_BYTES <= 1, "only one byte may follow the key's whole words");
    const volatile key_piece *bare = (const key_piece *)key, *cover = (const key_piece *)mask;
    volatile key_piece *covered = (key_piece *)masked;

    random_bytes(mask->bytes, sizeof *mask);
    for (uint8_t i = 0; i < WHOLE; i++) {
        key_piece noise = cover[i];
        covered[i] = noise ^ bare[i];
    }
    for (uint8_t i = WHOLE; i < sizeof *mask / sizeof(key_piece); i++)
        covered[i] = cover[i];
    if (ODD_BYTES)
        covered[WHOLE] ^= ((const volatile uint8_t *)key)[KEY_BYTES - 1];
}

/* Turns a share of those bytes into a share of 4 k. The bits that mask the zeros come round to the top. */
__attribute__((noinline)) static void to_number(long_scalar *share)
{
    enum { TURN = 8 * (sizeof *share - KEY_BYTES) - 2 };
    long_scalar bytes;

    ladder_copy(&bytes, share);
    uint32_t above = __builtin_bswap32(bytes.longs[TOP]);
    for (uint8_t i = 0; i < SCALAR_LONGS; i++) {
        uint32_t word = __builtin_bswap32(bytes.longs[i]);
        share->longs[TOP - i] = word >> TURN | above << (32 - TURN);
        above = word;
    }
}

/* r = times n + 2 */
static void set_multiple(long_scalar *r, uint8_t times)
{
    unsigned sum = 2 << 8;
    for (uint8_t i = 0; i < sizeof *r; i++) {
        sum = (sum >> 8) + (i < KEY_BYTES ? times * curve_order[i] : 0);
        r->bytes[i] = (uint8_t)sum;
    }
}

/* r = (a ^ b) - b */
static void unmask_by_sum(long_scalar *r, const long_scalar *a, const long_scalar *b)
{
    ladder_copy(r, b);
    ladder_xor(r, a);
    subtract(r, b);
}

/* Adds a public number to the xor of the shares, or subtracts it if `negated` is all ones.
 *
 * The first share becomes that xor minus the second, by Goubin's other conversion (CHES 2001): (a ^ b) - b is
 * affine in b, so it can be put together from its values at 0, at a random number and at their xor with b. */
__attribute__((noinline)) static void add_public(const long_scalar *number, unsigned negated)
{
    long_scalar *masked = &ladder_shares[0], *mask = &ladder_shares[1], noise, sum, term;

    random_bytes(noise.bytes, sizeof noise);
    unmask_by_sum(&sum, masked, &noise);
    ladder_xor(&sum, masked);
    ladder_xor(&noise, mask);
    unmask_by_sum(&term, masked, &noise);
    ladder_xor(&sum, &term);

    add(&sum, number, negated);
    random_bytes(masked->bytes, sizeof *masked);
    to_xor_share(masked, &sum, mask);
}

/* Complements a share if its top bit is set, and notes that in its lowest. Both are linear. */
__attribute__((noinline)) static void fold(long_scalar *share)
{
    unsigned sign = opaque(0u - opaque(share->words[SCALAR_WORDS - 1] >> (WORD_BITS - 1)));
    share->words[0] ^= sign & 2;
    for (uint8_t i = 0; i < SCALAR_WORDS; i++)
        share->words[i] ^= sign;
}

void ladder_scalar(ladder *l, const uint8_t key[KEY_BYTES])
{
    long_scalar *masked = &ladder_shares[0], *mask = &ladder_shares[1], number = {{0}};

    /* A call on `number` between those on the two shares only overwrites what the first has left behind. */
    load_key(masked, mask, key);
    to_number(masked);
    to_number(&number);
    to_number(mask);
    set_multiple(&number, 2);
    /* This is 4 h, and a top bit, so that the top bit of the difference is set unless d is negative. */
    number.longs[TOP] |= (uint32_t)1 << 31;
    add_public(&number, ~0u);

    fold(masked);
    fold(&number);
    set_multiple(&number, 14); /* 4 (3 n + h) */
    fold(mask);
    add_public(&number, 0);

    /* The scalar's top bit is 1, and is no step's. The bits above it never become swap bits. */
    masked->longs[TOP] ^= (uint32_t)1 << LADDER_SWAPS % 32;
    ladder_set_shares(l);
}
