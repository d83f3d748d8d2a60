/* signed_swap.h for a target that has no assembly for it. */
#include "signed_swap.h"

#include <limits.h>
#include <string.h>

#include "secret.h"

/* Multiplies both coordinates by +-rho, as the difference of their products with two unsigned numbers. */
__attribute__((noinline)) static void scale(point *r, unsigned *share, unsigned rho, unsigned noise)
{
    unsigned turned = *share << 1 | *share >> (sizeof *share * CHAR_BIT - 1);
    unsigned marked = opaque(turned | 2), mask = (noise & 0x7fff) | 0x1000;
    fe plus, minus, t;

    *share = turned;
    memset(&plus, 0, sizeof plus);
    memset(&minus, 0, sizeof minus);
    minus.halves[0] = (uint16_t)mask;
    plus.halves[0] = (uint16_t)(opaque(mask - 5 * rho + 2 * rho * marked) - 2 * rho * opaque(marked & ~3u));
    for (uint8_t i = 0; i < 2; i++) {
        fe *a = i ? &r->z : &r->x;
        fe_mul(&t, a, &minus);
        fe_mul(a, a, &plus);
        fe_sub(a, a, &t);
    }
}

__attribute__((weak)) void point_swap_signed(point *p, point *q, unsigned *first, unsigned *second)
{
    unsigned rho = 0x801 | (p->x.halves[8] & 0x7fe), noise[2] = {q->x.halves[8], q->z.halves[8]};
    point d;

    fe_sub(&d.x, &p->x, &q->x);
    fe_sub(&d.z, &p->z, &q->z);
    fe_add(&q->x, &p->x, &q->x);
    fe_add(&q->z, &p->z, &q->z);
    scale(q, first, rho, noise[0]);
    scale(&d, second, rho, noise[1]);
    fe_add(&p->x, &q->x, &d.x);
    fe_add(&p->z, &q->z, &d.z);
    fe_sub(&q->x, &q->x, &d.x);
    fe_sub(&q->z, &q->z, &d.z);
}
