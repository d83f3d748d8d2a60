/* field.h in plain C, on 16-bit digits, for any prime. It lets a new board run before it has assembly. */
#include "field.h"
#include "secret.h"

#define DIGITS (FIELD_BYTES / 2)

static const fe prime = {{FIELD_PRIME}};

/* r = a + (b & mask) + carry, where b is inverted first if `invert` is all ones. Returns the carry. */
static uint16_t add(fe *r, const fe *a, const fe *b, uint16_t invert, uint16_t mask)
{
    uint32_t sum = invert & 1;
    for (uint8_t i = 0; i < DIGITS; i++) {
        sum += (uint32_t)a->halves[i] + (uint16_t)((b->halves[i] & mask) ^ invert);
        r->halves[i] = (uint16_t)sum;
        sum >>= 16;
    }
    return (uint16_t)opaque((unsigned)sum);
}

/* r = a + top R - b modulo p, for a value from -p to p - 1. */
static void subtract(fe *r, const fe *a, uint16_t top, const fe *b)
{
    uint16_t is_negative = (uint16_t)opaque((uint16_t)(add(r, a, b, 0xffff, 0xffff) + top - 1));
    add(r, r, &prime, 0, is_negative);
}

void fe_add(fe *r, const fe *a, const fe *b)
{
    subtract(r, r, add(r, a, b, 0, 0xffff), &prime);
}

void fe_sub(fe *r, const fe *a, const fe *b)
{
    subtract(r, a, 0, b);
}

/* Adds a times `digit` to the digits from `sum` on. Returns the carry. */
static uint16_t add_row(uint16_t *sum, const fe *a, uint16_t digit)
{
    uint32_t column = 0;
    for (uint8_t i = 0; i < DIGITS; i++) {
        column = (column >> 16) + sum[i] + (uint32_t)a->halves[i] * digit;
        sum[i] = (uint16_t)column;
    }
    return (uint16_t)(column >> 16);
}

/* After each row of the product, a multiple of p clears the lowest digit that is left. */
void fe_mul(fe *r, const fe *a, const fe *b)
{
    union {
        uint16_t digits[2 * DIGITS];
        fe parts[2];
    } product = {{0}};
    uint32_t top = 0;
    for (uint8_t i = 0; i < DIGITS; i++) {
        uint16_t *row = product.digits + i;
        top += add_row(row, a, b->halves[i]);
        /* The lowest digit of each prime is 1 or -1, and so its own inverse. */
        top += add_row(row, &prime, (uint16_t)(0u - (unsigned)row[0] * prime.halves[0]));
        row[DIGITS] = (uint16_t)top;
        top >>= 16;
    }
    subtract(r, &product.parts[1], (uint16_t)top, &prime);
}

void fe_sqr(fe *r, const fe *a)
{
    fe_mul(r, a, a);
}

void point_cswap(point *p, point *q, unsigned swap)
{
    uint16_t mask = (uint16_t)opaque(0u - opaque(swap & 1));
    for (uint8_t i = 0; i < DIGITS; i++) {
        uint16_t change = (p->x.halves[i] ^ q->x.halves[i]) & mask;
        p->x.halves[i] ^= change;
        q->x.halves[i] ^= change;
    }
}
