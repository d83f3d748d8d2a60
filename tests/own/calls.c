/* Functions with the interfaces that products have. The tests compute what each gives in Python. */
#include <stddef.h>
#include <stdint.h>

uint8_t table[4] = {9, 8, 7, 6};
uint8_t twice(uint8_t x) { return (uint8_t)(2 * x); }

static uint8_t *put(uint8_t *out, uint64_t value, int size)
{
    while (size--)
        *out++ = (uint8_t)value, value >>= 8;
    return out;
}

/* More arguments than any core has registers for, with wide numbers where the conventions differ. */
void many(const uint8_t *key, uint64_t a, uint8_t b, uint32_t c, int d, uint64_t e, const uint8_t *in, uint8_t f,
          const uint8_t *data, uint8_t (*function)(uint8_t), uint32_t g, uint8_t *out)
{
    out = put(put(put(put(out, a, 8), b, 1), c, 4), (uint64_t)(int64_t)d, 8);
    out = put(put(put(out, e, 8), f, 1), g, 4);
    out[0] = key[0] ^ in[2], out[1] = function(data[1]);
}

/* On the MSP430, `a` lies half in r15 and half on the stack. */
void straddle(uint8_t *out, const uint8_t *key, int n, uint32_t a, uint32_t b)
{
    put(put(put(out, a, 4), b, 4), (uint64_t)(key[0] + n), 1);
}

void stream(uint8_t *head, uint8_t *text, size_t size, const uint8_t *key, size_t key_size, uint8_t *work)
{
    for (size_t i = 0, j = 0; i < size; i++, j = j + 1 == key_size ? 0 : j + 1)
        text[i] ^= key[j] ^ work[0];
    head[0] += key[key_size - 1], head[2] = 1, work[0] = 0xff;
}

/* It has no output but its result, and stops at the first byte that differs. */
uint8_t compare(const uint8_t *secret, const uint8_t *guess)
{
    uint8_t same = 0;
    while (same < 8 && secret[same] == guess[same])
        same++;
    return same;
}

uint8_t fold(const uint8_t *secret, const uint8_t *in)
{
    uint8_t sum = 0;
    for (int i = 0; i < 8; i++)
        sum = (uint8_t)(3 * sum + (secret[i] ^ in[i]));
    return sum;
}

/* Each refuses an input that starts with 0. The first's error shows only in its upper half. */
int32_t wide_status(uint8_t *out, const uint8_t *key, const uint8_t *in)
{
    out[0] = key[0];
    return in[0] ? 0 : 0x10000;
}

_Bool narrow_status(uint8_t *out, const uint8_t *key, const uint8_t *in)
{
    out[0] = key[0];
    return in[0] != 0;
}

/* A key store that must be opened. That clears it, after it has made a schedule of the key. */
static struct {
    uint8_t label[4], key[8];
} store;
static uint8_t schedule[8], is_open, order;
volatile uint8_t sink;

int open_store(void)
{
    for (int i = 0; i < 8; i++)
        schedule[i] = (uint8_t)~store.key[i], store.key[i] = 0;
    is_open = 1;
    return 0;
}

int cannot_open(void) { return -3; }

void from_store(uint8_t *out)
{
    for (int i = 0; i < 8; i++)
        out[i] = is_open ? store.key[i] : 0, out[8 + i] = schedule[i];
    if (schedule[3] & 1) /* a branch on the schedule */
        sink = 1, sink = 2;
    is_open = 0;
}

/* Nothing writes this, so the compiler would fold it into the code. */
static uint8_t hidden[4] = {1, 2, 3, 4};
const uint8_t fused[4] = {5, 6, 7, 8};

void from_hidden(uint8_t *out) { out[0] = hidden[0], out[1] = hidden[3] + fused[sink & 3]; }

/* The volatile keeps the compiler from running these itself. */
__attribute__((constructor)) static void third(void) { order = (uint8_t)(10 * order + 3 + sink); }
#if defined(__clang__) || !defined(__AVR__)
__attribute__((constructor(102))) static void second(void) { order = (uint8_t)(10 * order + 2 + sink); }
__attribute__((constructor(101))) static void first(void) { order = (uint8_t)(10 * order + 1 + sink); }
#endif

void constructed(uint8_t *out, const uint8_t *key) { out[0] = order, out[1] = key[0]; }
