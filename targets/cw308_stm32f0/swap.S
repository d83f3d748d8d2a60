/* The conditional swap on the Cortex-M0: the usual masked exclusive-or, constant in time but not in power. */
#include "../common/cortex_m/routine.inc"

.macro swap_limbs p, q
    movs    r3, \p
    eors    r3, \q
    ands    r3, r2
    eors    \p, r3
    eors    \q, r3
.endm

/* void point_cswap(point *p, point *q, unsigned swap)
 * Clobbers: r0-r7
 * Cycles: 203 (m0), 202 (m0+)
 */
routine point_cswap
    lsls    r2, r2, #31
    asrs    r2, r2, #31
    .rept 8
    ldm     r0!, {r4, r5}
    ldm     r1!, {r6, r7}
    swap_limbs r4, r6
    swap_limbs r5, r7
    subs    r0, #8
    subs    r1, #8
    stm     r0!, {r4, r5}
    stm     r1!, {r6, r7}
    .endr

    /* Whatever stayed in a register would leak when the next operation overwrote it. */
    .irp reg, r2, r3, r4, r5, r6, r7
    movs    \reg, #0
    .endr
    bx      lr
end_routine point_cswap
