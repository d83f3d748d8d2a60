/* The conditional swap on the Cortex-M4: the usual masked exclusive-or, constant in time but not in power. */
#include "../common/cortex_m/routine.inc"

.macro swap_limbs p, q
    eor     r3, \p, \q
    ands    r3, r2
    eors    \p, r3
    eor     \q, r3
.endm

/* void point_cswap(point *p, point *q, unsigned swap)
 * Clobbers: r0-r11
 * Cycles: 159 (m4)
 */
routine point_cswap
    sbfx    r2, r2, #0, #1
    .rept 4
    ldm     r0, {r4-r7}
    ldm     r1, {r8-r11}
    swap_limbs r4, r8
    swap_limbs r5, r9
    swap_limbs r6, r10
    swap_limbs r7, r11
    stm     r0!, {r4-r7}
    stm     r1!, {r8-r11}
    .endr

    /* Whatever stayed in a register would leak when the next operation overwrote it. */
    .irp reg, r2, r3, r4, r5, r6, r7, r8, r9, r10, r11
    movs    \reg, #0
    .endr
    bx      lr
end_routine point_cswap
