/* Inversion by the constant-time GCD of Bernstein and Yang, 15 division steps at a time. It takes under half
 * the time of Fermat's here. On the Cortex-M4, whose products are cheap, it gains nothing.
 *
 * Throughout, d a = f and e a = g modulo p. From delta = 1/2, 590 steps bring any 256-bit g to 0, and so
 * f to 1 or -1 (the bound is Wuille's). Each batch adds at most p to the size of d and e.
 */
#include "field.h"
#include "secret.h"

/* With 15 bits a limb, a row of the matrix times two limbs fits 32 bits, and the top limb weighs 2^255. */
enum { BITS = 15, MASK = (1 << BITS) - 1, TOP = 255 / BITS, BATCHES = (590 + BITS - 1) / BITS };

#define INVERSE_OF_19 0x4A1Bu /* modulo 2^15 */
#define ROLLED _Pragma("clang loop unroll(disable)")

/* One limb each of two numbers: f and g, or d and e. Only the top limb has a sign. */
typedef struct {
    int32_t first, second;
} limbs;

/* A batch takes (f, g) to (u f + v g, q f + r g) / 2^15. In a row, the sizes add up to 2^15 at most. */
typedef struct {
    int32_t u, v, q, r;
} matrix;

/* If g is odd, adds f to it; or, to exchange them, subtracts f and makes the old g the new f. */
static inline void eliminate(uint32_t *f, uint32_t *g, uint32_t odd, uint32_t exchange)
{
    *g += ((*f & odd) ^ exchange) - exchange;
    *f += *g & exchange;
}

/* Splits low + 2^16 high, where both are above -2^15 and at most 2^15. */
static inline void split_row(int32_t *low, int32_t *high, uint32_t row)
{
    row += MASK << 16 | MASK;
    *low = (int32_t)(row & 0xFFFF) - MASK;
    *high = (int32_t)(row >> 16) - MASK;
}

/* The next 15 steps, which depend only on the lowest limbs. Takes and returns zeta = -(delta + 1/2). */
__attribute__((noinline)) static int32_t divide_steps(matrix *m, int32_t zeta, uint32_t f, uint32_t g)
{
    uint32_t uv = 1, qr = 1 << 16;
    ROLLED for (unsigned step = 0; step < BITS; step++) {
        uint32_t odd = opaque(-(g & 1)), exchange = opaque(odd & (uint32_t)(zeta >> 31));
        zeta = (zeta ^ (int32_t)exchange) - 1;
        eliminate(&f, &g, odd, exchange);
        eliminate(&uv, &qr, odd, exchange);
        g >>= 1;
        uv <<= 1;
    }
    split_row(&m->u, &m->v, uv);
    split_row(&m->q, &m->r, qr);
    return zeta;
}

/* Applies the matrix modulo p = 2^255 - 19, by adding the multiple of p that makes the division exact. */
__attribute__((noinline)) static void transform(limbs n[TOP + 1], const matrix *m)
{
    const int32_t u = m->u, v = m->v, q = m->q, r = m->r;
    int32_t first = u * n->first + v * n->second, second = q * n->first + r * n->second;
    const limbs multiple = {(uint32_t)first * INVERSE_OF_19 & MASK, (uint32_t)second * INVERSE_OF_19 & MASK};

    first = (first - 19 * multiple.first) >> BITS;
    second = (second - 19 * multiple.second) >> BITS;
    ROLLED for (limbs *limb = n; limb < n + TOP; limb++) {
        first += u * limb[1].first + v * limb[1].second;
        second += q * limb[1].first + r * limb[1].second;
        limb[0] = (limbs){first & MASK, second & MASK};
        first >>= BITS, second >>= BITS;
    }

    /* After the division, the multiple of 2^255 lands one limb below the top. */
    limbs below = {n[TOP - 1].first + multiple.first, n[TOP - 1].second + multiple.second};
    n[TOP - 1] = (limbs){below.first & MASK, below.second & MASK};
    n[TOP] = (limbs){first + (below.first >> BITS), second + (below.second >> BITS)};
}

/* f = p, and g = a, which is below p. */
static void unpack(limbs fg[TOP + 1], const fe *a)
{
    ROLLED for (unsigned bit = 0; bit < 255; bit += BITS) {
        const uint16_t *halves = &a->halves[bit / 16];
        uint32_t above = bit < 240 ? halves[1] : 0;
        *fg++ = (limbs){bit ? MASK : MASK - 18, (above << 16 | halves[0]) >> bit % 16 & MASK};
    }
    *fg = (limbs){0, 0};
}

/* r = d. Its top limb is between -BIAS and BIAS, and counts 19 times. */
static void pack(fe *r, const limbs de[TOP + 1])
{
    enum { BIAS = 64 };
    ROLLED for (unsigned half = 0; half < 16; half++)
        r->halves[half] = (uint16_t)((de[half + 1].first << BITS | de[half].first) >> half);

    fe small = {.words = {19 * (de[TOP].first + BIAS)}};
    fe_add(r, r, &small);
    small.words[0] = 19 * BIAS;
    fe_sub(r, r, &small);
}

void fe_invert(fe *r, const fe *a)
{
    limbs fg[TOP + 1], de[TOP + 1] = {{0, 1}};
    matrix m;
    int32_t zeta = -1;

    *r = *a;
    fe_reduce(r);
    unpack(fg, r);
    ROLLED for (unsigned batch = 0; batch < BATCHES; batch++) {
        zeta = divide_steps(&m, zeta, (uint32_t)fg->first, (uint32_t)fg->second);
        transform(fg, &m);
        transform(de, &m);
    }

    /* The inverse is f d. For a = 0, d has stayed 0. */
    m.u = (int32_t)(opaque((uint32_t)(fg[TOP].first >> 31)) | 1) * (1 << BITS);
    m.v = 0;
    transform(de, &m);
    pack(r, de);
}
