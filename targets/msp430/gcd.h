/* The constant-time GCD of Bernstein and Yang, fifteen division steps at a time, for any of the primes.
 *
 * The file that includes it first defines LIMBS. With a signed limb above them, that many must hold d and e.
 */
#ifndef GCD_H
#define GCD_H

#include "field.h"
#include "secret.h"

enum { STEPS = 15, WORDS = sizeof(fe) / 2 };

/* Limbs of 15 bits, which the multiplier can take as signed, and a signed limb of 16 above them. */
typedef struct {
    uint16_t limbs[LIMBS + 1];
} wide;

typedef struct {
    wide fg[2], de[2];
} state;

/* A row of the matrix of a batch. */
typedef struct {
    uint16_t left, right;
} row;

/* r = (left pair[0] + right pair[1]) / 2^15 modulo p, and exactly if that is whole. See combination.py. */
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

/* Limb i holds the top i bits of word i - 1, and above them the low bits of word i. Limb WORDS is
 * the last that it writes, and of a number of 256 bits it gets 16. */
static void split(wide *r, const fe *a)
{
    uint16_t below = 0;
    for (uint8_t i = 0; i < WORDS; i++) {
        r->limbs[i] = (below | a->halves[i] << i) & 0x7fff;
        below = a->halves[i] >> (15 - i);
    }
    r->limbs[WORDS] = below;
}

static void join(fe *r, const wide *a)
{
    for (uint8_t i = 0; i < WORDS; i++)
        r->halves[i] = a->limbs[i] >> i | a->limbs[i + 1] << (15 - i);
}

/* Runs one batch, and returns the new zeta. If f starts as p, g as a, d as 0 and e as c, then d a = c f and
 * e a = c g modulo p throughout. Once g is 0, f is 1 or -1, so f d is c / a. For a = 0, d stays 0. */
__attribute__((always_inline)) static inline uint16_t run_batch(state *next, const state *now, uint16_t zeta)
{
    row matrix[2];
    zeta = division_steps(matrix, zeta, now->fg[0].limbs[0], now->fg[1].limbs[0]);
    for (uint8_t i = 0; i < 2; i++) {
        combine(&next->fg[i], now->fg, matrix[i].left, matrix[i].right);
        combine(&next->de[i], now->de, matrix[i].left, matrix[i].right);
    }
    return zeta;
}

#endif
