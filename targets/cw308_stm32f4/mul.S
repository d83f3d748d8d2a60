/* Multiplication on the Cortex-M4: schoolbook, in four blocks of 4 x 4 limbs. */
#include "product.inc"

/* Four limbs of a are in r4-r7, four of b in r8-r11, and four limbs of the running sum in SUM. */
#define SUM r1, r3, r12, lr

/* Adds limb and (r4-r7) b to the sum, then shifts the sum's lowest limb out into limb. */
.macro row limb, b
    umaal   \limb, r1, r4, \b
    umaal   r1, r3, r5, \b
    umaal   r3, r12, r6, \b
    umaal   r12, lr, r7, \b
.endm

/* A row for each b. The limbs shifted out go to the frame, from limb `first` on. */
.macro rows first, limbs_of_b:vararg
    .set column, \first
    .irp b, \limbs_of_b
    movs    r0, #0
    row     r0, \b
    str     r0, LIMB(column)
    .set column, column + 1
    .endr
.endm

/* void fe_mul(fe *r, const fe *a, const fe *b)
 * Clobbers: r0-r12, lr
 * Cycles: 184 (m4)
 */
routine fe_mul
    ldm     r1!, {r4-r7}
    ldm     r2!, {r8-r11}
    push    {r0-r2, lr}
    sub     sp, #LIMBS

    /* low a, low b: the first row starts the sum */
    umull   r0, r1, r4, r8
    str     r0, LIMB(0)
    movs    r3, #0
    umlal   r1, r3, r5, r8
    mov     r12, #0
    umlal   r3, r12, r6, r8
    mov     lr, #0
    umlal   r12, lr, r7, r8
    rows    1, r9, r10, r11

    /* low a, high b */
    ldm     r2, {r8-r11}
    rows    4, r8, r9, r10, r11
    str     r1, LIMB(8)
    str     r3, LIMB(9)
    str     r12, LIMB(10)
    str     lr, LIMB(11)

    /* high a, low b, on top of limbs 4-7 */
    ldr     r0, [sp, #SAVED_1]
    ldr     r1, LIMB(4)
    ldr     r3, LIMB(5)
    ldr     r12, LIMB(6)
    ldr     lr, LIMB(7)
    ldm     r0, {r4-r7}
    ldmdb   r2, {r8-r11}
    rows    4, r8, r9, r10, r11

    /* high a, high b, taking in limbs 8-11 */
    ldm     r2, {r8-r11}
    ldr     r0, LIMB(8)
    ldr     r2, LIMB(9)
    row     r0, r8
    row     r2, r9
    ldrd    r8, r9, LIMB(10)
    row     r8, r10
    row     r9, r11

    ldr     r4, LIMB(7)
    reduce_and_return r4, r0, r2, r8, r9, SUM, r10, r11, r5, r6, r7
end_routine fe_mul
