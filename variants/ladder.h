/* The ladder's state, and the parts from which a variant is put together, on every curve.
 *
 * A variant's TOML names one C file for each part. docs/variants.md has a worked example.
 */
#ifndef LADDER_H
#define LADDER_H

#include "field.h"
#include "harness.h"

/* The steps, and the swaps that follow the last of them, have a bit each. */
#define LADDER_SWAPS (LADDER_STEPS + CLOSING_SWAPS)
#define SCALAR_BYTES ((LADDER_SWAPS + 7) / 8)

/* The struct `ladder`, and the parts `scalar` and `start`. Each family of curves has a header of this name. */
#include <ladder_curve.h>

/* Part `swap`: swaps the two points if bit 0 of `bits` is set. The other bits belong to other steps.
 * ladder_swap_prepare() is optional: it runs once, when the state is ready for step 0. So is
 * ladder_swap_checksum(), by which `--validate` guards bits that a part keeps outside `swaps`, and
 * ladder_swap_errors(), which `--validate` asks after the ladder: it is 0 if every swap was done rightly. */
void ladder_swap_prepare(ladder *l);
void ladder_swap(ladder *l, uint8_t bits);
uint16_t ladder_swap_checksum(void);
unsigned ladder_swap_errors(void);

/* Part `difference`: brings the difference of the two points into the addition, as ladder_curve.h says.
 * ladder_difference_prepare() is optional: it runs once, when both points are set. */
void ladder_difference_prepare(ladder *l);
void ladder_difference(ladder *l);

/* The checks, which `--validate` chooses. Those that return a status end the run unless it is STATUS_OK. */
uint8_t check_point(ladder *l);
void check_prepare(ladder *l);
uint8_t check_result(ladder *l, const fe *result);

/* For the parts to call. */

/* Sets `swaps` from a little-endian scalar below 2^LADDER_SWAPS, in the form that ladder_curve.h gives. */
void ladder_set_scalar(ladder *l, const uint8_t scalar[SCALAR_BYTES]);

uint16_t checksum(const uint8_t *bytes, uint16_t size);

/* Sets the lowest byte of r, and clears the others. */
void fe_set(fe *r, uint8_t value);

/* 0xff if a is 0 modulo p, else 0. It reduces a. */
uint8_t fe_zero_mask(fe *a);

static inline uint8_t rotate_left(uint8_t bits)
{
    return (uint8_t)(bits << 1 | bits >> 7);
}

#endif
