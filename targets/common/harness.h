/* What the main loop and the X25519 under test know of each other.
 *
 * The build defines LADDER_STEPS, LADDER_RANDOMIZED and LADDER_KEY from the variant's TOML. LADDER_VALIDATES
 * is 1 with `--validate`, and LADDER_PLAIN_SWAP is 1 if the swap part is swap_mask.c or swap_branch.c.
 */
#ifndef HARNESS_H
#define HARNESS_H

#include <stdint.h>

#include "hal.h"
#include "secret.h"
#include "status.h"

#define LADDER_KEY_COPY 0
#define LADDER_KEY_IN_PLACE 1
#define LADDER_KEY_SHARES 2

/* Returns a status, and writes `out` only with STATUS_OK. */
uint8_t x25519(uint8_t out[32], const uint8_t scalar[32], const uint8_t point[32]);

/* With LADDER_KEY_SHARES, x25519() does not read `scalar`, and writes one share of the result to `out`.
 * These two split a new key before the trigger rises, and complete the result after it has fallen. */
void ladder_key_load(const uint8_t key[32]);
void ladder_result_join(uint8_t out[32]);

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
