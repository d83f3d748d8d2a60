/* The ladder's state, and the parts from which a variant is put together.
 *
 * A variant's TOML names one C file for each part. docs/variants.md has a worked example.
 */
#ifndef LADDER_H
#define LADDER_H

#include "field.h"
#include "harness.h"

#define SCALAR_BYTES ((LADDER_STEPS + 7) / 8)

typedef struct {
    uint16_t step;
    uint16_t steps_done;         /* counted apart from `step`, so that a fault in either shows */
    uint16_t checksum;           /* of `swaps`, kept by the checks */
    uint8_t group;               /* the cached answer of on_twist(); 0 before it is asked */
    uint8_t swaps[SCALAR_BYTES]; /* a bit for each step, from the top bit of byte 0 down */
    point doubled, added;        /* RFC 7748's (x_2 : z_2) and (x_3 : z_3) */
    fe scratch[2];               /* free for any part to use; a step overwrites them */
    fe u;                        /* the input point */
    point difference;            /* u again, for a variant that randomizes it */
} ladder;

/* Part `scalar`: passes the scalar to ladder_set_scalar(). The TOML's `key` says how it gets the key:
 *   "copy", the default: `key` is clamped, and lies in scratch[0].
 *   "in place": `key` is the caller's own, and is not clamped.
 *   "shares": `key` is not to be read. The part has been given it by ladder_key_load(), unclamped, before
 *   the first run, and keeps its shares in one variable, which it names ladder_key. */
void ladder_scalar(ladder *l, const fe *key);

/* Part `start`: sets `doubled` to the point at infinity and `added` to u. */
void ladder_start(ladder *l);

/* Part `swap`: swaps the two points if bit 0 of `bits` is set. The other bits belong to other steps.
 * ladder_swap_prepare() is optional: it runs once, when the state is ready for step 0. So is
 * ladder_swap_checksum(), by which `--validate` guards bits that a part keeps outside `swaps`, and
 * ladder_swap_errors(), which `--validate` asks after the ladder: it is 0 if every swap was done rightly. */
void ladder_swap_prepare(ladder *l);
void ladder_swap(ladder *l, uint8_t bits);
uint16_t ladder_swap_checksum(void);
unsigned ladder_swap_errors(void);

/* Part `difference`: ends the addition, by multiplying added.z by the difference's x, and added.x by
 * its z. ladder_difference_prepare() is optional: it runs once, after ladder_start(). */
void ladder_difference_prepare(ladder *l);
void ladder_difference(ladder *l);

/* The checks, which `--validate` chooses. Those that return a status end the run unless it is STATUS_OK. */
uint8_t check_point(ladder *l);
void check_prepare(ladder *l);
uint8_t check_result(ladder *l, const fe *result);

/* For the parts to call. */

/* Sets `swaps` from an even little-endian scalar below 2^LADDER_STEPS. */
void ladder_set_scalar(ladder *l, const uint8_t scalar[SCALAR_BYTES]);

/* 1 if u lies on the twist, else 0. The first call costs an exponentiation and overwrites both points. */
uint8_t on_twist(ladder *l);

uint16_t checksum(const uint8_t *bytes, uint16_t size);

void fe_set(fe *r, uint8_t value);

/* 0xff if a is 0 modulo p, else 0. It reduces a. */
uint8_t fe_zero_mask(fe *a);

/* Changes two bits of r so that it is neither 0, p nor 2p, which are all the forms of zero. */
static inline void fe_make_nonzero(fe *r)
{
    r->bytes[0] |= 2;
    r->bytes[31] &= 0x7f;
}

static inline uint8_t rotate_left(uint8_t bits)
{
    return (uint8_t)(bits << 1 | bits >> 7);
}

#endif
