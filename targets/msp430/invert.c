/* Inversion by the constant-time GCD of Bernstein and Yang, fifteen division steps at a time.
 *
 * Throughout, d a = 2^15 f and e a = 2^15 g modulo p. From delta = 1/2, 590 steps bring any g below p to 0,
 * and so f to 1 or -1 (the bound is Wuille's). Each batch adds at most p to the size of d and e.
 */
#include "field.h"
#include "secret.h"

enum { STEPS = 15, BATCHES = 40, LIMBS = 17 };

/* 255 bits in limbs of 15, which the multiplier can take as signed, and a signed limb above them. */
typedef struct {
    uint16_t limbs[LIMBS];
    int16_t top;
} wide;

/* A row of the matrix of a batch. */
typedef struct {
    uint16_t left, right;
} row;

/* r = (left pair[0] + right pair[1]) / 2^15 modulo p, and exactly if that is whole. In combine.S.py. */
void combine(wide *r, const wide pair[2], uint16_t left, uint16_t right);

/* zeta is -(delta + 1/2). The entries would lie in (-2^15, 2^15], so the matrix is negated to fit them in
 * a word. That changes the signs of f, g, d and e together, which does no harm. */
__attribute__((noinline)) static uint16_t division_steps(row matrix[2], uint16_t zeta, uint16_t f, uint16_t g)
{
    uint16_t u = 0xffff, v = 0, q = 0, r = 0xffff;
    for (uint8_t step = 0; step < STEPS; step++) {
        uint16_t odd = opaque(-opaque(g & 1));
        uint16_t swap = opaque((uint16_t)((int16_t)zeta >> 15)) & odd;
        g += ((f & odd) ^ swap) - swap;
        q += ((u & odd) ^ swap) - swap;
        r += ((v & odd) ^ swap) - swap;
        zeta = (zeta ^ swap) - 1;
        f += g & swap;
        u = (u + (q & swap)) << 1;
        v = (v + (r & swap)) << 1;
        g >>= 1;
    }
    matrix[0] = (row){u, v};
    matrix[1] = (row){q, r};
    return zeta;
}

/* Limb i holds the top i bits of word i - 1, and above them the low bits of word i. */
static void split(wide *r, const fe *a)
{
    uint16_t below = 0;
    for (uint8_t i = 0; i < 16; i++) {
        r->limbs[i] = (below | a->halves[i] << i) & 0x7fff;
        below = a->halves[i] >> (15 - i);
    }
    r->limbs[16] = below;
}

static void join(fe *r, const wide *a)
{
    for (uint8_t i = 0; i < 16; i++)
        r->halves[i] = a->limbs[i] >> i | a->limbs[i + 1] << (15 - i);
}

void fe_invert(fe *r, const fe *a)
{
    /* Each batch writes the other copy of the state. */
    struct {
        wide fg[2], de[2];
    } states[2], *now = &states[0], *next = &states[1], *done;

    __builtin_memset(now, 0, sizeof *now);
    for (uint8_t i = 0; i < LIMBS; i++)
        now->fg[0].limbs[i] = 0x7fff;
    now->fg[0].limbs[0] -= 18;
    *r = *a;
    fe_reduce(r);
    split(&now->fg[1], r);
    now->de[1].limbs[1] = 1;

    uint16_t zeta = 0xffff;
    for (uint8_t batch = 0; batch < BATCHES; batch++) {
        row matrix[2];
        zeta = division_steps(matrix, zeta, now->fg[0].limbs[0], now->fg[1].limbs[0]);
        for (uint8_t i = 0; i < 2; i++) {
            combine(&next->fg[i], now->fg, matrix[i].left, matrix[i].right);
            combine(&next->de[i], now->de, matrix[i].left, matrix[i].right);
        }
        done = now, now = next, next = done;
    }

    /* f d / 2^15 lies between -p and 2p, so its top limb is -1, 0 or 1, and weighs 2^255 = 19. */
    wide *inverse = &next->de[0];
    combine(inverse, now->de, (uint16_t)now->fg[0].top | 1, 0);
    join(r, inverse);
    fe small = {0};
    small.halves[0] = 19 * (uint16_t)(inverse->top + 1);
    fe_add(r, r, &small);
    small.halves[0] = 19;
    fe_sub(r, r, &small);
}
