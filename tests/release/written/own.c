/* Outside code that is only built, never run. */
#include <stdint.h>

void x25519(uint8_t *out, const uint8_t *scalar, const uint8_t *point)
{
    for (int i = 0; i < 32; i++)
        out[i] = scalar[i] ^ point[i];
}
