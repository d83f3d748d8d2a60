/* A swap of two points by a bit that comes in two shares. No coordinate is copied, selected or masked.
 *
 * For signs s1 and s2, the pair s1 (P + Q) +- s2 (P - Q) is (2P, 2Q) if they agree and (2Q, 2P) if they
 * differ, up to a common factor, which projective coordinates ignore. So each share decides one sign, and
 * the two never meet (after Itoh et al.). Each sign is carried by a factor rho, which gives both points
 * new coordinates in every step (after Batina et al.).
 */
#ifndef SIGNED_SWAP_H
#define SIGNED_SWAP_H

#include "field.h"
#include "share_word.h"

/* Rotates *first and *second left by one bit. The bit that arrives at the bottom of each is its share, and
 * its sign is 2 share - 1. With rho = 0x801 | (p->x.halves[8] & 0x7fe), it then sets, in both coordinates,
 *
 *     (p, q) = s1 rho (p + q) +- s2 rho (p - q).
 *
 * rho and the routine's masks are taken from the middle of the coordinates, which must therefore be random.
 * The routine follows the standard calling convention. The portable one is weak: a target may link its own. */
void point_swap_signed(point *p, point *q, share_word *first, share_word *second);

/* What variants/swap_signed.c calls. Each family of curves has a header of this name that says so. */
#define SWAP_SIGNED point_swap_signed

/* One half of that: rotates *word, and multiplies both coordinates of r by its sign times
 * rho = 0x801 | (middle & 0x7fe). It is weak too. Each half derives rho by itself, since a fault in a value
 * that both used could be harmless exactly where the shares agree. */
void point_scale_signed(point *r, share_word *word, unsigned middle);

#endif
