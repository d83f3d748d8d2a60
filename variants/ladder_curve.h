/* What ladder.h declares for X25519 alone. Parts include ladder.h, not this file. */
#ifndef LADDER_CURVE_H
#define LADDER_CURVE_H

#define CLOSING_SWAPS 0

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

/* Part `scalar`: passes the scalar to ladder_set_scalar(). It must be even.
 * The TOML's `key` says how it gets the key:
 *   "copy", the default: `key` is clamped, and lies in scratch[0].
 *   "in place": `key` is the caller's own, and is not clamped.
 *   "shares": `key` is not to be read. The part has been given it by ladder_key_load(), unclamped, before
 *   the first run, and keeps its shares in one variable, which it names ladder_key. */
void ladder_scalar(ladder *l, const fe *key);

/* Part `start`: sets `doubled` to the point at infinity and `added` to u. */
void ladder_start(ladder *l);

/* Part `difference` ends the addition, by multiplying added.z by the difference's x, and added.x by its z. */

/* 1 if u lies on the twist, else 0. The first call costs an exponentiation and overwrites both points. */
uint8_t on_twist(ladder *l);

/* Changes two bits of r so that it is neither 0, p nor 2p, which are all the forms of zero. */
static inline void fe_make_nonzero(fe *r)
{
    r->bytes[0] |= 2;
    r->bytes[31] &= 0x7f;
}

/* The word of a point by which `--validate` sees where it went. */
#define GUARDED_WORD(p) ((unsigned)(p).z.words[0])

#endif
