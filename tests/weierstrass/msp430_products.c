/* C for which the MSP430's compiler calls its multiplication helpers. */
#include <stdint.h>

void product_16(uint16_t pair[2]) { pair[0] *= pair[1]; }
void product_32(uint32_t pair[2]) { pair[0] *= pair[1]; }
void product_64(uint64_t pair[2]) { pair[0] *= pair[1]; }
