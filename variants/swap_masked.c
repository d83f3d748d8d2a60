/* A swap made of field arithmetic, in which no value is copied, selected or masked.
 *
 * For signs s1 and s2, the pair s1 (P + Q) +- s2 (P - Q) is (2P, 2Q) if they agree and (2Q, 2P) if
 * they differ, up to a common sign, which projective coordinates ignore. So the signs can be two
 * shares of the swap bit, each random on its own (after Itoh et al.), and can carry a random factor
 * rho, which gives both points new coordinates in every step (after Batina et al.).
 *
 * A number and its negative have opposite bit patterns, which one trace shows. So no number here
 * appears both with and without a secret sign. With k = 121666, which is cheap to multiply by, the
 * two factors are s1 k^2 rho and s2 k rho, and each is a difference of two unrelated-looking numbers.
 * A share on its own is one bit of one byte, written once and read once.
 */
#include <string.h>

#include "ladder.h"
#include "random.h"

/* `swaps` holds each swap bit xor the bit at the same place here. */
static uint8_t second_shares[SCALAR_BYTES];
static fe rho, mask, sign, zero;

void ladder_swap_prepare(ladder *l)
{
    random_bytes(second_shares, sizeof second_shares);
    for (uint8_t i = 0; i < SCALAR_BYTES; i++)
        l->swaps[i] ^= second_shares[i];
    random_bytes(rho.bytes, sizeof rho);
    random_bytes(mask.bytes, sizeof mask);
    memset(&sign, 0xff, sizeof sign);
    sign.bytes[31] = 0x7f;
}

/* r = k a + s, where s is 1 if bit 0 of `share` is set and -1 if not. */
__attribute__((noinline)) static void add_sign(fe *r, const fe *a, uint8_t share)
{
    sign.bytes[0] = 0xec | (uint8_t)(share << 1 & 2); /* p - 1 or p + 1 */
    fe_mul_a24_add(r, a, &sign);
    /* If one share overwrote the other, the bit that flipped would be the swap bit. */
    sign.bytes[0] = r->bytes[16];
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

    add_sign(first, &mask, bits); /* k mask + s1 */
    uint8_t *shares = &second_shares[l->step / 8];
    fe_make_nonzero(&rho);
    fe_mul(&t, first, &rho);
    *shares = rotate_left(*shares);
    add_sign(second, first, *shares); /* k^2 mask + k s1 + s2 */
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
