/* Calls outside code from the main loop. The build defines its NAME, PARAMETERS and ARGUMENTS. */
#include <string.h>

#include "harness.h"

void outside(PARAMETERS) __asm__(NAME);

void harness_prepare(uint8_t out[OPERATION_OUTPUT_BYTES])
{
    /* Some libraries leave the output alone where the result is zero. */
    memset(out, 0, OPERATION_OUTPUT_BYTES);
}

/* Libraries disagree on what their return value means. Where the user says, any_call.c reads it. */
uint8_t OPERATION_FUNCTION(uint8_t out[OPERATION_OUTPUT_BYTES], const uint8_t scalar[OPERATION_KEY_BYTES],
                           const uint8_t point[OPERATION_POINT_BYTES])
{
    outside(ARGUMENTS);
    return STATUS_OK;
}
