/* What ladder.h declares for the Weierstrass curves alone. Parts include ladder.h, not this file.
 *
 * For a key k and the curve's order n, the ladder runs on k' = r n + min(k, n - k), where r is 3, or a random
 * odd number. Then no key leads it to the point at infinity, and k' has LADDER_STEPS + 1 bits. The top one is
 * handled by a doubling. If n - k was the smaller, the result is negated.
 */
#ifndef LADDER_CURVE_H
#define LADDER_CURVE_H

/* The first puts the points back in order. The second chooses between y and -y. */
#define CLOSING_SWAPS 2

#define KEY_BYTES OPERATION_KEY_BYTES

typedef struct {
    uint16_t step;
    uint16_t steps_done;         /* counted apart from `step`, so that a fault in either shows */
    uint16_t checksum;           /* of `swaps`, kept by the checks */
    uint8_t selected;            /* with LADDER_INDEXED: sizeof(point) if the points have changed roles, else 0 */
    uint8_t swaps[SCALAR_BYTES]; /* a bit for each swap, from the top bit of byte 0 down */
    point doubled, added;        /* the X of two points that differ by the input */
    fe z;                        /* their Z; the signed swap needs this and `difference` just here */
    fe difference;               /* x Z, where the input is (x, y) */
    fe scratch[3];               /* free for any part to use; a step overwrites them */
    fe x, y;                     /* the input point */
} ladder;

/* Part `scalar`: passes 4 k' to ladder_set_scalar(), without its top bit, and plus 1 if the result is to be
 * negated. `key` is big-endian, from 1 to n - 1. The TOML's `key` says how the part may use it:
 *   "copy", the default: as it likes.
 *   "in place": it masks the key as it reads it.
 *   "shares": `key` is not to be read. The part has been given it by ladder_key_load() before the first run,
 *   and keeps its shares in one variable, which it names ladder_key. */
void ladder_scalar(ladder *l, const uint8_t key[KEY_BYTES]);

/* Part `start`: sets z to any element but 0, and doubled.x to x z. */
void ladder_start(ladder *l);

/* Part `swap` may also multiply both points, z and `difference` by one factor.
 *
 * Part `difference` sets `difference` to x z, after a step has multiplied z by scratch[2]. */

/* With `--validate`: notes whether the first closing swap has put the points back in order. */
void ladder_guard_order(const ladder *l);

/* For the parts to call. */

extern const fe fe_one, curve_b;
extern const uint8_t curve_order[KEY_BYTES]; /* little-endian */

/* Sets the little-endian `folded` to 4 min(k, n - k), plus 1 if n - k is the smaller. */
void ladder_fold_key(uint8_t folded[FIELD_BYTES + 1], const uint8_t key[KEY_BYTES]);

/* Changes two bits of a random r, so that it lies from 1 to p - 1. */
static inline void fe_make_nonzero(fe *r)
{
    r->bytes[0] |= 1;
    r->bytes[FIELD_BYTES - 1] &= 0x7f;
}

/* The word of a point by which `--validate` sees where it went. */
#define GUARDED_WORD(p) ((unsigned)(p).x.words[0])

#endif
