/* The conditional swap of X25519 on the Cortex-M0. */
#include "swap.inc"

/* void point_cswap(point *p, point *q, unsigned swap)
 * Clobbers: r0-r7
 * Cycles: 203 (m0), 202 (m0+)
 */
routine point_cswap
    swap_and_return 16
end_routine point_cswap
