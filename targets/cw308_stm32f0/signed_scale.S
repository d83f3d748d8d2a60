/* point_scale_signed of signed_swap.h on the Cortex-M0. signed_swap.c explains the method. */
#include "../common/cortex_m/routine.inc"
#include "signed_factor.inc"

/* Replaces the 16-bit digit a at index i of [r0] by the low half of c a + m ~a + r3 - less m, and r3 by the
 * high half.
 * Inputs: r1 is c, r2 is 0xffff and r4 is m.
 * Clobbers: r5, r6
 * Cost: 10 cycles, and 3 more with `less`
 */
.macro scale_digit i, less=0
    ldrh    r5, [r0, #2 * \i]
    subs    r6, r2, r5
    muls    r5, r1
    muls    r6, r4
    adds    r3, r5
    adds    r3, r6
    .if \less
    movs    r5, #\less
    muls    r5, r4
    subs    r3, r5
    .endif
    strh    r3, [r0, #2 * \i]
    lsrs    r3, r3, #16
.endm

/* void point_scale_signed(point *r, share_word *word, unsigned middle)
 * Clobbers: r0-r3
 * Cycles: 421 (m0), 416 (m0+)
 */
routine point_scale_signed
    push    {r4-r7, lr}
    make_factor

    movs    r2, #1
    lsls    r2, r2, #16
    subs    r2, #1
    bl      .Lscale_coordinate
    adds    r0, #32
    bl      .Lscale_coordinate
    pop     {r4-r7, pc}

/* [r0] = (c - m) [r0], with the inputs of scale_digit.
 * Clobbers: r3, r5-r7
 * Cost: 177 cycles
 */
.Lscale_coordinate:
    movs    r3, #0
    scale_digit 14
    scale_digit 15
    ldr     r7, [r0, #28]
    lsls    r7, r7, #1
    adcs    r3, r3
    lsrs    r7, r7, #1
    movs    r5, #19
    muls    r3, r5
    scale_digit 0, 37
    .irp i, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13
    scale_digit \i
    .endr
    adds    r7, r3
    str     r7, [r0, #28]
    bx      lr
end_routine point_scale_signed
