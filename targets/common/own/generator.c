/* Stands in for the random generator of outside code. The build defines its NAME, PARAMETERS and POOL_BYTES.
 *
 * It serves the stream of random.h from a pool that is filled before the trigger rises. A run that empties
 * the pool goes on with the same stream, a block at a time. It calls nothing that outside code can replace.
 */
#include "random.h"

enum { BLOCK_BYTES = 64 };

/* All zeros is an empty pool at the start of the stream. The simulator writes a full one where it calls a
 * function without the main loop, and reads how much was drawn: see firmware/external/pool.py. */
struct {
    uint32_t blocks_made;
    size_t bytes_left;
    _Alignas(4) uint32_t words[POOL_BYTES / 4];
} ladderlab_pool;

/* Makes the stream's next block, so many bytes before the pool's end. */
__attribute__((noinline)) static void make_block(size_t from_end)
{
    typedef const volatile uint32_t __attribute__((may_alias)) seed_word;
    uint32_t in[16];
    in[0] = 0x61707865, in[1] = 0x3320646e, in[2] = 0x79622d32, in[3] = 0x6b206574;
    for (uint8_t i = 0; i < 8; i++)
        in[4 + i] = ((seed_word *)random_seed)[i];
    in[12] = ladderlab_pool.blocks_made++;
    in[13] = in[14] = in[15] = 0;
    chacha_block(ladderlab_pool.words + (POOL_BYTES - from_end) / 4, in);
}

void random_restart(void)
{
    ladderlab_pool.blocks_made = 0;
    for (size_t from_end = POOL_BYTES; from_end; from_end -= BLOCK_BYTES)
        make_block(from_end);
    ladderlab_pool.bytes_left = POOL_BYTES;
}

/* Byte by byte, so that the cycles do not depend on how the buffer or the pool's next byte is aligned. */
__attribute__((noinline)) static void serve(uint8_t *out, size_t size)
{
    const volatile uint8_t *end = (const uint8_t *)ladderlab_pool.words + POOL_BYTES;
    size_t left = ladderlab_pool.bytes_left;
#pragma clang loop unroll(disable)
    for (; size; size--) {
        if (__builtin_expect(left == 0, 0))
            make_block(left = BLOCK_BYTES);
        *out++ = *(end - left--);
    }
    ladderlab_pool.bytes_left = left;
}

/* An instruction shows in the samples of the cycles around it. These idle cycles keep what the generator
 * does with its caller's registers out of the caller's samples. On Arm, hook_arm.S has them. */
#ifdef __arm__
#define IDLE(...)
#else
#define IDLE(...) __asm__ volatile("nop\n nop\n nop" : __VA_ARGS__ : : "memory")
#endif

#ifdef PARAMETERS
int generator(PARAMETERS) __asm__(NAME);

int generator(PARAMETERS)
{
    int status = 0;
    IDLE();
    serve(buffer, (size_t)length);
    IDLE("+r"(status));
    return status;
}
#else
__attribute__((noinline)) static uint32_t serve_word(void)
{
    uint32_t word;
    serve((uint8_t *)&word, sizeof word);
    return word;
}

uint32_t generator(void) __asm__(NAME);

uint32_t generator(void)
{
    IDLE();
    uint32_t word = serve_word();
    IDLE();
    return word;
}
#endif
