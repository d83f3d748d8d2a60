/* Inversion by the constant-time GCD of Bernstein and Yang, 30 division steps at a time.
 *
 * Throughout, d a = f and e a = g modulo p. From delta = 1/2, 590 steps bring any 256-bit g to 0, and so
 * f to 1 or -1 (the bound is Wuille's). Each batch adds at most p to the size of d and e.
 */
#include "field.h"
#include "secret.h"

/* With 30 bits a limb, a matrix fits signed words. The top limb holds the bits from 240 up. */
enum { BITS = 30, MASK = (1 << BITS) - 1, LIMBS = 9, BATCHES = (590 + BITS - 1) / BITS };
enum { TOP = LIMBS - 1, TOP_BITS = 255 - TOP * BITS };

#define INVERSE_OF_19 0x286BCA1Bu /* modulo 2^30 */

/* A signed number. Its limbs are from 0 to MASK, but for the top one, which is below 2^20 in size. */
typedef int32_t number[LIMBS];

/* A batch takes (f, g) to (u f + v g, q f + r g) / 2^30. In a row, the sizes add up to 2^30 at most. */
typedef struct {
    int32_t u, v, q, r;
} matrix;

typedef struct {
    number fg[2], de[2];
} state;

/* Adds `factor` f to g, and then, to exchange them, makes the old g the new f. */
static inline void eliminate(uint32_t *f, uint32_t *g, uint32_t factor, uint32_t exchange)
{
    *g += *f * factor;
    *f += *g * exchange;
}

/* The next 30 steps, which depend only on the lowest limbs. Takes and returns zeta = -(delta + 1/2).
 * Multiplying by 0, 1 or -1 selects in one cycle, whatever the operands are. */
__attribute__((noinline)) static int32_t divide_steps(matrix *m, int32_t zeta, uint32_t f, uint32_t g)
{
    uint32_t u = 1, v = 0, q = 0, r = 1;
#pragma clang loop unroll_count(10)
    for (unsigned step = 0; step < BITS; step++) {
        uint32_t odd = opaque(g & 1), exchange = opaque(odd & (uint32_t)zeta >> 31);
        uint32_t factor = opaque(odd - 2 * exchange);
        zeta = (zeta ^ (int32_t)factor >> 31) - 1;
        eliminate(&f, &g, factor, exchange);
        eliminate(&u, &q, factor, exchange);
        eliminate(&v, &r, factor, exchange);
        /* Left to itself, the compiler moves each shift into the next step's sums, at a cycle more. */
        g = opaque(g >> 1), u = opaque(u << 1), v = opaque(v << 1);
    }
    *m = (matrix){(int32_t)u, (int32_t)v, (int32_t)q, (int32_t)r};
    return zeta;
}

/* out = (u x + v y) / 2^30 modulo p = 2^255 - 19 for the pair (x, y), by adding the multiple of p that makes
 * the division exact. For f and g that multiple is 0. */
__attribute__((noinline)) static void combine(number out, const number pair[2], int32_t u, int32_t v)
{
    const int32_t *x = pair[0], *y = pair[1];
    /* The two products of a limb are below 2^60 together, and the multiple's below 2^45, so 64 bits do. */
    int64_t sum = (int64_t)u * x[0] + (int64_t)v * y[0];
    const int32_t multiple = (int32_t)((uint32_t)sum * INVERSE_OF_19 & MASK);

    sum += (int64_t)multiple * -19;
#pragma clang loop unroll(full)
    for (unsigned i = 1; i < LIMBS; i++) {
        sum = (sum >> BITS) + (int64_t)u * x[i] + (int64_t)v * y[i];
        if (i == TOP)
            sum += (int64_t)multiple << TOP_BITS;
        out[i - 1] = (int32_t)(sum & MASK);
    }
    out[TOP] = (int32_t)(sum >> BITS);
}

/* f = p, g = a, which is below p, d = 0 and e = 1. */
static void unpack(state *s, const fe *a)
{
    for (unsigned i = 0; i < LIMBS; i++) {
        unsigned word = i * BITS / 32;
        uint64_t above = i < TOP ? a->words[word + 1] : 0;
        s->fg[0][i] = i == 0 ? MASK - 18 : i < TOP ? MASK : (1 << TOP_BITS) - 1;
        s->fg[1][i] = (int32_t)((above << 32 | a->words[word]) >> i * BITS % 32 & MASK);
        s->de[0][i] = 0;
        s->de[1][i] = i == 0;
    }
}

/* r = d, which is below 22 p in size. So its part above bit 254 lies within BIAS of 0. It counts 19 times. */
static void pack(fe *r, const number d)
{
    enum { BIAS = 32 };
    for (unsigned i = 0; i < 8; i++)
        r->words[i] = (uint32_t)d[i] >> 2 * i | (uint32_t)d[i + 1] << (BITS - 2 * i);
    r->bytes[31] &= 0x7f;

    fe small = {.words = {19 * ((d[TOP] >> TOP_BITS) + BIAS)}};
    fe_add(r, r, &small);
    small.words[0] = 19 * BIAS;
    fe_sub(r, r, &small);
}

void fe_invert(fe *r, const fe *a)
{
    state states[2], *now = &states[0], *next = &states[1];
    int32_t zeta = -1;

    *r = *a;
    fe_reduce(r);
    unpack(now, r);
#pragma clang loop unroll(disable)
    for (unsigned batch = 0; batch < BATCHES; batch++) {
        matrix m;
        zeta = divide_steps(&m, zeta, (uint32_t)now->fg[0][0], (uint32_t)now->fg[1][0]);
        combine(next->fg[0], now->fg, m.u, m.v);
        combine(next->fg[1], now->fg, m.q, m.r);
        combine(next->de[0], now->de, m.u, m.v);
        combine(next->de[1], now->de, m.q, m.r);
        state *free = now;
        now = next, next = free;
    }

    /* The inverse is f d. For a = 0, d has stayed 0. */
    int32_t sign = (int32_t)(opaque((uint32_t)(now->fg[0][TOP] >> 31)) | 1);
    combine(next->de[0], now->de, sign * (1 << BITS), 0);
    pack(r, next->de[0]);
}
