/* A plain X25519 in portable C, as a user might bring. Macros give it the faults that
 * the tests need. An element is 16 limbs of 16 bits, below 2^256. */
#include <stdint.h>
#include <string.h>

typedef uint16_t element[16];

/* Not constant, so that it lies in initialised RAM. */
element a24 = {0xDB41, 1};
/* The harness has one of this name too. */
uint16_t window[32];

#ifdef RANDOMIZED
/* As poor as a stand-in can be. */
__attribute__((noinline))
void random_bytes(uint8_t *buffer, size_t length)
{
    while (length--)
        *buffer++ = (uint8_t)(length + 7);
}
#endif

/* r += 38 carry, where that is small. The second fold cannot carry out. */
static void fold(element r, uint32_t carry)
{
    for (int pass = 0; pass < 2; pass++) {
        carry *= 38;
        for (int i = 0; i < 16; i++) {
            carry += r[i];
            r[i] = (uint16_t)carry;
            carry >>= 16;
        }
    }
}

static void add(element r, const element a, const element b)
{
    uint32_t carry = 0;
    for (int i = 0; i < 16; i++) {
        carry += (uint32_t)a[i] + b[i];
        r[i] = (uint16_t)carry;
        carry >>= 16;
    }
    fold(r, carry);
}

/* a + 4p - b, with 4p = 2 (2^256 - 1) - 74 */
static void subtract(element r, const element a, const element b)
{
    uint32_t carry = (uint32_t)-74;
    for (int i = 0; i < 16; i++) {
        carry += 0x1FFFEul + a[i] - b[i];
        r[i] = (uint16_t)carry;
        carry >>= 16;
    }
    fold(r, carry);
}

static void multiply(element r, const element a, const element b)
{
    uint16_t product[32];
    memset(product, 0, sizeof product);
    for (int i = 0; i < 16; i++) {
        uint32_t carry = 0;
#pragma GCC unroll 16
        for (int j = 0; j < 16; j++) {
            carry += (uint32_t)a[i] * b[j] + product[i + j];
            product[i + j] = (uint16_t)carry;
            carry >>= 16;
        }
        product[i + 16] = (uint16_t)carry;
    }
    uint32_t carry = 0;
    for (int i = 0; i < 16; i++) {
        carry += product[i] + 38ul * product[i + 16];
        r[i] = (uint16_t)carry;
        carry >>= 16;
    }
    fold(r, carry);
}

static void swap(element a, element b, unsigned bit)
{
#ifdef BRANCHES
    if (!bit) /* the branch */
        return;
    bit = 1;
#endif
    __asm__("" : "+r"(bit));
    unsigned mask = -bit;
    __asm__("" : "+r"(mask));
    for (int i = 0; i < 16; i++) {
        uint16_t difference = (uint16_t)(mask & (a[i] ^ b[i]));
        a[i] ^= difference;
        b[i] ^= difference;
    }
}

/* Adds 19 for each time that p fits, and drops bit 255. */
static void reduce(element r)
{
    for (int pass = 0; pass < 2; pass++) {
        uint32_t carry = 19;
        for (int i = 0; i < 15; i++)
            carry = (carry + r[i]) >> 16;
        uint16_t times = (uint16_t)((carry + r[15]) >> 15);
        __asm__("" : "+r"(times));
        carry = 19ul * times;
        for (int i = 0; i < 16; i++) {
            carry += r[i];
            r[i] = (uint16_t)carry;
            carry >>= 16;
        }
        r[15] &= 0x7FFF;
    }
}

int x25519(uint8_t *out, const uint8_t *scalar, const uint8_t *point)
{
    element x1, z1 = {1}, x2 = {1}, z2 = {0}, x3, z3, a, b, c, d;
    uint8_t key[32];
    memcpy(x1, point, 32);
    x1[15] &= 0x7FFF;
#ifdef RANDOMIZED
    random_bytes((uint8_t *)z1, 32);
#ifdef BRANCHES_ON_RANDOM
    if (z1[0] & 1) /* the branch on a random value */
        multiply(x2, x2, z1);
#endif
    multiply(x1, x1, z1);
    multiply(x2, x2, z1);
#endif
    memcpy(x3, x1, 32);
    memcpy(z3, z1, 32);
    memcpy(key, scalar, 32);
    key[0] &= 248;
    key[31] = (key[31] & 127) | 64;

    unsigned previous = 0;
    for (int step = 254; step >= 0; step--) {
        unsigned bit = key[step >> 3] >> (step & 7) & 1;
        swap(x2, x3, bit ^ previous);
        swap(z2, z3, bit ^ previous);
        previous = bit;
        add(a, x2, z2), subtract(b, x2, z2), add(c, x3, z3), subtract(d, x3, z3);
        multiply(d, d, a), multiply(c, c, b), multiply(a, a, a), multiply(b, b, b);
        add(x3, d, c), multiply(x3, x3, x3), multiply(x3, x3, z1);
        subtract(z3, d, c), multiply(z3, z3, z3), multiply(z3, z3, x1);
        multiply(x2, a, b), subtract(b, a, b);
        multiply(c, b, a24), add(c, c, a), multiply(z2, b, c);
    }

    /* The exponent p - 2 has zeros at bits 2 and 4 only. */
    memcpy(a, z2, 32);
    for (int i = 253; i >= 0; i--) {
        multiply(a, a, a);
        if (i != 2 && i != 4)
            multiply(a, a, z2);
    }
    multiply(a, a, x2);
    reduce(a);
#ifdef WRONG
    a[3] ^= 1;
#endif
    memcpy(out, a, 32);
    return -1;
}

/* Another library's order, with a length. */
int reordered(const uint8_t *scalar, size_t length, const uint8_t *point, uint8_t *out)
{
    return length == 32 ? x25519(out, scalar, point) : 0;
}

int main(void)
{
    static uint8_t bytes[96];
    return reordered(bytes, window[1], bytes + 32, bytes + 64);
}
