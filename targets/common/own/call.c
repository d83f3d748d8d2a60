/* Calls outside code from the main loop. The build defines its NAME, PARAMETERS and ARGUMENTS. */
#include <string.h>

#include "harness.h"

void outside(PARAMETERS) __asm__(NAME);

void harness_prepare(uint8_t out[32])
{
    /* Some libraries leave the output alone where the result is zero. */
    memset(out, 0, 32);
#ifdef __ARM_ARCH_7EM__
    /* Fast M4 code keeps limbs in the FPU's registers, so CPACR must allow that. */
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20;
    __asm__ volatile("dsb\n isb");
#endif
}

/* Libraries disagree on what their return value means, so it is not read. */
uint8_t x25519(uint8_t out[32], const uint8_t scalar[32], const uint8_t point[32])
{
    outside(ARGUMENTS);
    return STATUS_OK;
}
