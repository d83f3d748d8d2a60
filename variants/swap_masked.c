/* A swap made of field arithmetic, in which no coordinate is copied, selected or masked.
 *
 * For signs s1 and s2, the pair s1 (P + Q) +- s2 (P - Q) is (2P, 2Q) if they agree and (2Q, 2P) if
 * they differ, up to a common factor, which projective coordinates ignore. So the signs can be two
 * shares of the swap bit, each random on its own (after Itoh et al.), and can carry a random factor
 * rho, which gives both points new coordinates in every step (after Batina et al.).
 *
 * A number and its negative have opposite bit patterns, which one trace shows. So no number here
 * appears both with and without a secret sign. With k = 121666, which is cheap to multiply by, the
 * two factors are s1 k^2 rho and s2 k rho, and each is a difference of two unrelated-looking numbers.
 */
#include <string.h>

#include "ladder.h"
#include "random.h"

#ifdef CURVE_ORDER
#error "swap_masked.c works on X25519 only. Use swap_signed.c on this curve"
#endif

/* The swap bits are the xor of the two rows. A shift would show the bit that it moves out, so a share
 * stays where it is: `selector` picks it, and a sign is +-128 selector rather than +-1. */
static uint8_t shares[2][SCALAR_BYTES], selector;
static fe rho, mask, share, offset, zero;

void ladder_swap_prepare(ladder *l)
{
    random_bytes(shares[1], SCALAR_BYTES);
    for (uint8_t i = 0; i < SCALAR_BYTES; i++)
        shares[0][i] = l->swaps[i] ^ shares[1][i];
    memset(l->swaps, 0, SCALAR_BYTES);
    selector = 1;
    random_bytes(rho.bytes, sizeof rho);
    random_bytes(mask.bytes, sizeof mask);
}

uint16_t ladder_swap_checksum(void)
{
    return checksum((const uint8_t *)shares, sizeof shares);
}

/* Puts random values on the memory bus and through the ALU, between two uses of `secret`. Whether a
 * bit flips against a random neighbour says nothing of the bit; against a constant it says all. */
#define STIR(secret, noise)                                                \
    do {                                                                   \
        __asm__ volatile("" : "+r"(secret) : : "memory");                  \
        unsigned left = (noise)[0], right = (noise)[1];                    \
        __asm__ volatile("" : "+r"(secret), "+r"(left), "+r"(right));      \
        left ^= right;                                                     \
        __asm__ volatile("" : "+r"(secret) : "r"(left) : "memory");        \
    } while (0)

/* r = k a + s, where s is positive if the selected bit is set. */
__attribute__((noinline)) static void add_sign(fe *r, const fe *a, const uint8_t *byte)
{
    const uint8_t *noise = a->bytes + 8;
    uint8_t *place = &share.bytes[1], select = selector, bits;

    /* In registers from here on, so that no address or constant is made between the lines below. */
    __asm__ volatile("" : "+r"(place), "+r"(select), "+r"(noise));
    STIR(byte, noise);
    bits = *byte;
    STIR(bits, noise + 2);
    bits &= select;
    STIR(bits, noise + 4);
    *place = bits;
    STIR(bits, noise + 6);

    fe_mul_a24_add(r, a, &share);
    /* If one share overwrote the other, the bit that flipped would be the swap bit. */
    share.bytes[1] = r->bytes[16];
    fe_sub(r, r, &offset);
}

/* (p, q) = (p + q) sum_factor +- k (p - q) difference_factor */
static inline void mix(fe *p, fe *q, const fe *sum_factor, const fe *difference_factor, fe *t)
{
    fe_sub(t, p, q);
    fe_add(q, p, q);
    fe_mul(t, t, difference_factor);
    fe_mul(q, q, sum_factor);
    fe_mul_a24_add(p, t, q);
    fe_add(q, q, q);
    fe_sub(q, q, p);
}

void ladder_swap(ladder *l, uint8_t bits)
{
    fe *first = &l->scratch[0], *second = &l->scratch[1], t;
    (void)bits;

    selector = (uint8_t)(selector >> 1 | selector << 7);
    offset.halves[0] = (uint16_t)(selector << 7);
    fe_make_nonzero(&rho);

    add_sign(first, &mask, &shares[0][l->step / 8]); /* k mask + s1 */
    fe_mul(&t, first, &rho);
    add_sign(second, first, &shares[1][l->step / 8]); /* k^2 mask + k s1 + s2 */
    fe_mul(second, second, &rho);
    fe_mul(&rho, &rho, &mask); /* rho mask, which is also the next step's rho */

    fe_mul_a24_add(&t, &t, &zero);
    fe_mul_a24_add(&mask, &t, &zero); /* k^3 rho mask + s1 k^2 rho, which is also the next mask */
    fe_mul_a24_add(second, second, &zero);
    fe_sub(second, second, &mask); /* s2 k rho */

    fe_mul_a24_add(first, &rho, &zero);
    fe_mul_a24_add(first, first, &zero);
    fe_mul_a24_add(first, first, &zero);
    fe_sub(first, &mask, first); /* s1 k^2 rho */

    mix(&l->doubled.x, &l->added.x, first, second, &t);
    mix(&l->doubled.z, &l->added.z, first, second, &t);
}
