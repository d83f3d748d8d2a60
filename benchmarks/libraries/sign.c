/* Monocypher's Ed25519 behind a key store, as a product has it. */
#include <string.h>

#include "monocypher-ed25519.h"

__attribute__((section(".vault"))) uint8_t stored_seed[32];
static uint8_t key_pair[64];
static int is_open;

__attribute__((noipa)) void open_key_store(void)
{
    uint8_t seed[32], public_key[32];

    memcpy(seed, stored_seed, sizeof seed);
    crypto_ed25519_key_pair(key_pair, public_key, seed);
    is_open = 1;
}

__attribute__((noipa)) int sign(uint8_t signature[64], const uint8_t *message, size_t length)
{
    if (!is_open)
        return -1;
    crypto_ed25519_sign(signature, key_pair, message, length);
    return 0;
}

int main(void)
{
    static uint8_t signature[64], message[48];

    open_key_store();
    return sign(signature, message, sizeof message);
}
