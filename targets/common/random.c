#include "random.h"

#include <string.h>

_Alignas(4) uint8_t random_seed[32];

static uint32_t block[16];
static uint16_t blocks_made;
static uint8_t bytes_left;

/* Always inlined: a shift by a variable is a loop on AVR and MSP430. */
__attribute__((always_inline)) static inline uint32_t rotate(uint32_t word, unsigned count)
{
    return word << count | word >> (32 - count);
}

__attribute__((noinline)) static void quarter_round(uint32_t *pa, uint32_t *pb, uint32_t *pc, uint32_t *pd)
{
    uint32_t a = *pa, b = *pb, c = *pc, d = *pd;
    a += b, d = rotate(d ^ a, 16);
    c += d, b = rotate(b ^ c, 12);
    a += b, d = rotate(d ^ a, 8);
    c += d, b = rotate(b ^ c, 7);
    *pa = a, *pb = b, *pc = c, *pd = d;
}

__attribute__((weak)) void chacha_block(uint32_t x[16], const uint32_t in[16])
{
    for (uint8_t i = 0; i < 16; i++)
        x[i] = in[i];
    for (uint8_t round = 0; round < 20; round += 2) {
        quarter_round(x + 0, x + 4, x + 8, x + 12);
        quarter_round(x + 1, x + 5, x + 9, x + 13);
        quarter_round(x + 2, x + 6, x + 10, x + 14);
        quarter_round(x + 3, x + 7, x + 11, x + 15);
        quarter_round(x + 0, x + 5, x + 10, x + 15);
        quarter_round(x + 1, x + 6, x + 11, x + 12);
        quarter_round(x + 2, x + 7, x + 8, x + 13);
        quarter_round(x + 3, x + 4, x + 9, x + 14);
    }
    for (uint8_t i = 0; i < 16; i++)
        x[i] += in[i];
}

__attribute__((noinline)) static void next_block(void)
{
    uint32_t in[16];
    in[0] = 0x61707865, in[1] = 0x3320646e, in[2] = 0x79622d32, in[3] = 0x6b206574;
    memcpy(in + 4, random_seed, sizeof random_seed);
    in[12] = blocks_made++;
    in[13] = in[14] = in[15] = 0;
    chacha_block(block, in);
    bytes_left = sizeof block;
}

void random_restart(void)
{
    blocks_made = 0;
    bytes_left = 0;
}

void random_restart_for_key(void)
{
    blocks_made = 0x8000;
    bytes_left = 0;
}

/* A byte that moves alone shows its weight, where a word shows only the sum of four. The build asks for
 * words if the variant masks its key. */
static inline void copy(uint8_t *out, const uint8_t *from, uint8_t size)
{
#ifdef RANDOM_BY_WORDS
    typedef volatile unsigned __attribute__((may_alias)) word;
    if (((uintptr_t)out | (uintptr_t)from | size) % sizeof(word) == 0) {
        for (uint8_t i = 0; i < size / sizeof(word); i++)
            ((word *)out)[i] = ((const word *)from)[i];
        return;
    }
#endif
    memcpy(out, from, size);
}

void random_bytes(uint8_t *out, size_t size)
{
    while (size) {
        if (bytes_left == 0)
            next_block();
        uint8_t taken = size < bytes_left ? (uint8_t)size : bytes_left;
        copy(out, (const uint8_t *)block + sizeof block - bytes_left, taken);
        out += taken;
        size -= taken;
        bytes_left -= taken;
    }
}
