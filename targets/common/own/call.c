/* Calls outside code from the main loop. The build defines its NAME, PARAMETERS and ARGUMENTS. */
#include <string.h>

#include "harness.h"

void outside(PARAMETERS) __asm__(NAME);

void harness_prepare(uint8_t out[OPERATION_OUTPUT_BYTES])
{
    /* Some libraries leave the output alone where the result is zero. */
    memset(out, 0, OPERATION_OUTPUT_BYTES);
#ifdef __ARM_ARCH_7EM__
    /* Fast M4 code keeps limbs in the FPU's registers, so CPACR must allow that. */
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20;
    __asm__ volatile("dsb\n isb");
#endif
}

/* Libraries disagree on what their return value means, so it is not read. */
uint8_t OPERATION_FUNCTION(uint8_t out[OPERATION_OUTPUT_BYTES], const uint8_t scalar[OPERATION_KEY_BYTES],
                           const uint8_t point[OPERATION_POINT_BYTES])
{
    outside(ARGUMENTS);
    return STATUS_OK;
}
