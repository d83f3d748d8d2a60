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

/* Rotates *first and *second left by one bit. The bit that arrives at the bottom of each is its share, and
 * its sign is 2 share - 1. With rho = 0x801 | (p->x.halves[8] & 0x7fe), it then sets, in both coordinates,
 *
 *     (p, q) = s1 rho (p + q) +- s2 rho (p - q).
 *
 * rho and the routine's masks are taken from the middle of the coordinates, which must therefore be random.
 * The routine follows the standard calling convention. The portable one is weak: a target may link its own. */
void point_swap_signed(point *p, point *q, unsigned *first, unsigned *second);

#endif
