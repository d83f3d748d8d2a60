/* A reader's application, with the names that the manual's examples use. */
#define RANDOMIZED
#define random_bytes randombytes
#include "../../own/ladder.c"

uint8_t keystore[64];
static volatile int is_ready;

void crypto_init(void) { is_ready = 1; }

void crypto_x25519(uint8_t *out, const uint8_t *key, const uint8_t *point) { x25519(out, key, point); }

void agree(uint8_t *out, int slot, const uint8_t *point)
{
    if (is_ready)
        x25519(out, keystore + 16 + slot, point);
}

/* This is no signature. It only has the arguments of one. */
void sign(uint8_t *out, const uint8_t *key, const uint8_t *message, size_t length)
{
    for (size_t i = 0; i < 64; i++)
        out[i] = key[i] ^ message[i % length];
}
