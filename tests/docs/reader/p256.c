/* A reader's ECDH on P-256: a plain ladder on x alone, in Montgomery form. */
#include <stdint.h>

typedef struct {
    uint32_t w[8];
} number;

static const number P = {{~0u, ~0u, ~0u, 0, 0, 0, 1, ~0u}};
static const number B = {
    {0x27d2604b, 0x3bce3c3e, 0xcc53b0f6, 0x651d06b0, 0x769886bc, 0xb3ebbd55, 0xaa3a93e7, 0x5ac635d8}};
static const number ONE = {{1}};

/* a - b, plus p if that borrows from `top`. */
static number minus(number a, uint32_t top, number b)
{
    int64_t carry = 0;
    for (int i = 0; i < 8; i++, carry >>= 32)
        a.w[i] = (uint32_t)(carry += (int64_t)a.w[i] - b.w[i]);
    volatile uint32_t mask = (uint32_t)(carry + top);
    carry = 0;
    for (int i = 0; i < 8; i++, carry >>= 32)
        a.w[i] = (uint32_t)(carry += (int64_t)a.w[i] + (P.w[i] & mask));
    return a;
}

static number sub(number a, number b) { return minus(a, 0, b); }
static number add(number a, number b) { return sub(a, sub(P, b)); }
static number twice(number a) { return add(a, a); }
static number thrice(number a) { return add(a, twice(a)); }

static void add_product(uint32_t *sum, const number *a, uint32_t factor, int length)
{
    uint64_t carry = 0;
    for (int i = 0; i < length; i++, carry >>= 32)
        sum[i] = (uint32_t)(carry += (uint64_t)(i < 8 ? a->w[i] : 0) * factor + sum[i]);
}

static number mul(number a, number b)
{
    uint32_t sum[18] = {0};
    for (int i = 0; i < 8; i++) {
        add_product(sum + i, &a, b.w[i], 10);
        add_product(sum + i, &P, sum[i], 10);
    }
    for (int i = 0; i < 8; i++)
        a.w[i] = sum[8 + i];
    return minus(a, sum[16], P);
}

static number in_form(number a)
{
    for (int i = 0; i < 256; i++)
        a = twice(a);
    return a;
}

static void swap(number *a, number *b, uint32_t bit)
{
    volatile uint32_t mask = -bit;
    for (int i = 0; i < 8; i++) {
        uint32_t change = (a->w[i] ^ b->w[i]) & mask;
        a->w[i] ^= change, b->w[i] ^= change;
    }
}

int shared_x(const uint8_t *point, const uint8_t *key, uint8_t *out)
{
    number x = {{0}}, b = in_form(B), x1 = in_form(ONE), z1 = {{0}}, z2 = x1;
    for (int i = 0; i < 32; i++)
        x.w[i / 4] |= (uint32_t)point[31 - i] << 8 * (i % 4);
    number x2 = x = in_form(x);
    for (int i = 0; i < 256; i++) {
        uint32_t bit = key[i / 8] >> (7 - i % 8) & 1;
        swap(&x1, &x2, bit), swap(&z1, &z2, bit);
        number s = mul(x1, z2), t = mul(x2, z1), zz = mul(z1, z2);
        number sum = add(mul(add(s, t), sub(mul(x1, x2), thrice(zz))), twice(mul(b, mul(zz, zz))));
        z2 = mul(sub(s, t), sub(s, t)), x2 = sub(twice(sum), mul(x, z2));
        number xx = mul(x1, x1), square = mul(z1, z1), bzzz = mul(b, mul(square, z1));
        s = add(xx, thrice(square)), t = add(mul(x1, sub(xx, thrice(square))), bzzz);
        x1 = sub(mul(s, s), twice(twice(twice(mul(x1, bzzz))))), z1 = twice(twice(mul(z1, t)));
        swap(&x1, &x2, bit), swap(&z1, &z2, bit);
    }
    number exponent = sub(P, twice(ONE)), inverse = z1;
    for (int i = 254; i >= 0; i--) {
        inverse = mul(inverse, inverse);
        if (exponent.w[i / 32] >> i % 32 & 1)
            inverse = mul(inverse, z1);
    }
    x = mul(mul(x1, inverse), ONE);
    for (int i = 0; i < 32; i++)
        out[31 - i] = (uint8_t)(x.w[i / 4] >> 8 * (i % 4));
    return 1;
}
