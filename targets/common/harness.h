/* What the main loop and the function under test know of each other.
 *
 * The build defines LADDER_STEPS, LADDER_RANDOMIZED, LADDER_KEY and LADDER_INDEXED from the variant's TOML.
 * LADDER_VALIDATES is 1 with `--validate`, and LADDER_PLAIN_SWAP is 1 if the swap part is swap_mask.c or
 * swap_branch.c.
 */
#ifndef HARNESS_H
#define HARNESS_H

#include <stdint.h>

#include "hal.h"
#include "operation.h"
#include "secret.h"
#include "status.h"

#define LADDER_KEY_COPY 0
#define LADDER_KEY_IN_PLACE 1
#define LADDER_KEY_SHARES 2

/* x25519() or ecdh(). It returns a status, and writes `out` only with STATUS_OK. */
uint8_t OPERATION_FUNCTION(uint8_t out[OPERATION_OUTPUT_BYTES], const uint8_t scalar[OPERATION_KEY_BYTES],
                           const uint8_t point[OPERATION_POINT_BYTES]);

/* On a curve that has invalid keys, the main loop asks this when a key is set. It gives 1 or 0. */
uint8_t ladder_key_is_valid(const uint8_t key[OPERATION_KEY_BYTES]);

/* With LADDER_KEY_SHARES, the function does not read `scalar`, and writes one share of the result to `out`.
 * These two split a new key before the trigger rises, and complete the result after it has fallen. */
void ladder_key_load(const uint8_t key[OPERATION_KEY_BYTES]);
void ladder_result_join(uint8_t out[OPERATION_OUTPUT_BYTES]);

/* Outside code has LADDER_STEPS 0. The first runs after a reset, and the second before the trigger rises. */
void harness_start(void);
void harness_prepare(uint8_t out[OPERATION_OUTPUT_BYTES]);

/* With HARNESS_ANY_CALL, own/any_call.c has the buffers, and a run is these four in place of
 * harness_prepare() and the function. The trigger is high for harness_call() alone. */
void harness_take_point(uint32_t start, const uint8_t *bytes, uint8_t count);
uint8_t harness_set_up(void);
void harness_call(void);
uint8_t harness_outcome(void);

/* Sends the part of the output that has this index. */
void harness_release(uint16_t part);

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
