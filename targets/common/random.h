/* The random generator: the ChaCha20 key stream (RFC 8439) of the host's seed, with a zero nonce. */
#ifndef RANDOM_H
#define RANDOM_H

#include <stddef.h>
#include <stdint.h>

extern uint8_t random_seed[32];

/* Goes back to the start of the stream. */
void random_restart(void);

/* Goes to the stream's block 2^15. A key is split with these bytes, which no run reaches. */
void random_restart_for_key(void);

/* The next bytes of the stream. It runs a block every 64 bytes, so a ladder step, which must take
 * the same time as every other, uses bytes that were drawn before the ladder. */
void random_bytes(uint8_t *out, size_t size);

/* out = in + the 20 rounds of in. The portable one is weak: a target may link its own. */
void chacha_block(uint32_t out[16], const uint32_t in[16]);

#endif
