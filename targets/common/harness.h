/* What the main loop and the X25519 under test know of each other.
 *
 * The build defines LADDER_STEPS and LADDER_RANDOMIZED from the variant's TOML.
 */
#ifndef HARNESS_H
#define HARNESS_H

#include <stdint.h>

#include "hal.h"
#include "secret.h"
#include "status.h"

/* Returns a status, and writes `out` only with STATUS_OK. */
uint8_t x25519(uint8_t out[32], const uint8_t scalar[32], const uint8_t point[32]);

/* Outside code, for which LADDER_STEPS is 0, is set up by this before the trigger rises. */
void harness_prepare(uint8_t out[32]);

/* The ladder steps that the host wants to see. All zero is a whole run with the trigger low. */
extern struct window {
    uint16_t first, last; /* the trigger is high from step `first` until step `last`; both < 2^15 */
    uint16_t omitted;     /* how many steps at the end are not run */
    uint8_t stops;        /* whether the run ends with the window, without an output */
} window;

/* Call before each step and after the last. It takes the same cycles inside the window and outside. */
static inline void window_trigger(uint16_t step)
{
    uint16_t inside = (uint16_t)opaque((uint16_t)(step - window.last) & (uint16_t)~(step - window.first));
    hal_trigger((uint8_t)(inside >> 15));
}

#endif
