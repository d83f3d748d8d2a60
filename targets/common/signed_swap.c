/* signed_swap.h in C. The Cortex-M4 replaces all of it. The other cores replace point_scale_signed, which
 * alone touches a share, and their assembly works as follows.
 *
 * A factor +-rho would show its sign in its upper bits, so it exists only as c - m, for a random mask m from
 * 0x4000 to 0xbfff. Since -a = ~a - 37 modulo p, (c - m) a = c a + m ~a - 37 m, in which no value is
 * negative. The top digits go first, and what they have above bit 254 enters the lowest digit, times 19.
 *
 * The share goes from its word n into the carry flag, and from there into u = x + y + share, for random x
 * and y. Then c = m - 2 rho x - rho - 2 rho y + 2 rho u, added in that order, so the share is never alone
 * and no two values differ by it alone. On every bus and in its register, n follows and precedes a random
 * word, since its distance from a known one would show its bits.
 */
#include "signed_swap.h"

#include <string.h>

/* This one leaves the registers and buses to the compiler, and so hides less than the assembly does. */
__attribute__((weak)) void point_scale_signed(point *r, share_word *word, unsigned middle)
{
    unsigned rho = 0x801 | (middle & 0x7fe), mask = 0x4000 + (r->x.halves[8] >> 1);
    fe plus, minus, t;

    memset(&plus, 0, sizeof plus);
    memset(&minus, 0, sizeof minus);
    minus.halves[0] = (uint16_t)mask;
    plus.halves[0] = (uint16_t)masked_factor(word, rho, mask);
    for (uint8_t i = 0; i < 2; i++) {
        fe *a = i ? &r->z : &r->x;
        fe_mul(&t, a, &minus);
        fe_mul(a, a, &plus);
        fe_sub(a, a, &t);
    }
}

/* Sets d = p - q and q = p + q, and spoils p. */
__attribute__((noinline)) static void split(point *p, point *q, point *d)
{
    fe_sub(&d->x, &p->x, &q->x);
    fe_add(&q->x, &p->x, &q->x);
    /* This comes first, in case a fault reads x for z: from the point (1 : 1), a ladder starts afresh and
     * passes every check. */
    p->x.bytes[0] ^= 1;
    fe_sub(&d->z, &p->z, &q->z);
    fe_add(&q->z, &p->z, &q->z);
}

__attribute__((weak)) void point_swap_signed(point *p, point *q, share_word *first, share_word *second)
{
    /* A fault in a pointer must not leave its point as it was, which is right exactly where the step does not
     * swap. So split() changes both points, and the rest works through second copies of the pointers. */
    point *volatile copies[2] = {p, q};
    unsigned middle = p->x.halves[8];
    point d;

    split(p, q, &d);
    p = copies[0];
    q = copies[1];
    point_scale_signed(q, first, middle);
    point_scale_signed(&d, second, middle);
    fe_add(&p->x, &q->x, &d.x);
    fe_add(&p->z, &q->z, &d.z);
    fe_sub(&q->x, &q->x, &d.x);
    fe_sub(&q->z, &q->z, &d.z);
}
