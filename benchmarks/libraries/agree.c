/* Monocypher's X25519, which needs no wrapper. */
#include "monocypher.h"

uint8_t key[32], point[32], shared[32];

int main(void)
{
    crypto_x25519(shared, key, point);
    return 0;
}
