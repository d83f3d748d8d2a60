/* The conditional swap by a mask of 0 or -1, as a factor: that takes three instructions a limb, where the
 * exclusive-or takes four. It is constant in time but not in power. */
#include "operands.inc"

/* Moves p by mask (p - q) and q by as much the other way, modulo 2^32.
 * Inputs: the mask in r2
 * Clobbers: r3
 * Cycles: 3
 */
.macro swap_limbs p, q
    sub.w   r3, \p, \q
    mla     \p, r3, r2, \p
    mls     \q, r3, r2, \q
.endm

/* void point_cswap(point *p, point *q, unsigned swap)
 * Clobbers: r2-r11
 * Cycles: 131 (m4)
 */
routine point_cswap
    sbfx    r2, r2, #0, #1
    .irp first, 0, 4, 8, 12
    get     POINTER_0, r0, \first, r4, r5, r6, r7
    get     POINTER_1, r1, \first, r8, r9, r10, r11
    swap_limbs r4, r8
    swap_limbs r5, r9
    swap_limbs r6, r10
    swap_limbs r7, r11
    put     POINTER_0, r0, \first, r4, r5, r6, r7
    put     POINTER_1, r1, \first, r8, r9, r10, r11
    .endr

    /* Whatever stayed in a register would leak when the next operation overwrote it. */
    .irp register, r2, r3, r4, r5, r6, r7, r8, r9, r10, r11
    mov.w   \register, #0
    .endr
    bx      lr
end_routine point_cswap
