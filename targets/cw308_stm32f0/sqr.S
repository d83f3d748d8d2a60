/* Squaring on the Cortex-M0: Karatsuba at 256 and at 128 bits, schoolbook below. */
#include "karatsuba.inc"

/* high:low += r6 2^shift. Clobbers r6 and r7. */
.macro add_shifted low, high, shift
    lsls    r7, r6, #\shift
    lsrs    r6, r6, #32 - \shift
    adds    \low, r7
    adcs    \high, r6
.endm

/* product = x y */
.macro multiply_16 product, x, y
    mov     \product, \x
    muls    \product, \y
.endm

/* high:low = the square of the limb whose 16-bit digits are high and low */
.macro square_32 low, high
    multiply_16 r6, \low, \high
    muls    \low, \low
    muls    \high, \high
    add_shifted \low, \high, 17
.endm

/* r0-r3 = (high:low)^2, and r6 = 0. Clobbers r4-r7. Neither operand may be r0, r2 or r3. */
.macro square_64 low, high
    uxth    r2, \high
    lsrs    r3, \high, #16
    uxth    r0, \low
    lsrs    r1, \low, #16
    multiply_16 r4, r0, r2
    multiply_16 r5, r1, r3
    multiply_16 r6, r0, r3
    add_shifted r4, r5, 16
    multiply_16 r6, r1, r2
    add_shifted r4, r5, 16
    square_32 r0, r1
    square_32 r2, r3
    movs    r6, #0
    .rept 2
    adds    r1, r4
    adcs    r2, r5
    adcs    r3, r6
    .endr
.endm

.macro park_square
    mov     r8, r0
    mov     r9, r1
    mov     r10, r2
    mov     r11, r3
.endm

.macro subtract_parked subtract, limb, parked
    mov     r7, \parked
    \subtract \limb, r7
.endm

/* Squares r0-r3. The low half goes to `low` in the frame and the high half to r0-r3.
 *
 * With l, h and m the squares of the 64-bit halves and of their difference, and W = 2^64, this is
 *     (l mod W) + (l + l / W - m) W + h W + h W^2.
 */
.macro square_128 low
    mov     r8, r0
    mov     r9, r1
    mov     r12, r2
    mov     lr, r3

    /* m */
    subs    r4, r0, r2
    sbcs    r1, r3
    sbcs    r0, r0
    eors    r4, r0
    eors    r1, r0
    subs    r4, r0
    sbcs    r1, r0
    square_64 r4, r1

    /* l + l / W cannot overflow. Less m, it is parked in r8-r11, with its sign in r12. */
    mov     r4, r8
    mov     r5, r9
    park_square
    square_64 r4, r5
    str     r0, [sp, #\low]
    str     r1, [sp, #\low + 4]
    adds    r0, r2
    adcs    r1, r3
    adcs    r2, r6
    adcs    r3, r6
    subtract_parked subs, r0, r8
    subtract_parked sbcs, r1, r9
    subtract_parked sbcs, r2, r10
    subtract_parked sbcs, r3, r11
    sbcs    r6, r6
    mov     r4, r12
    mov     r5, lr
    mov     r12, r6
    park_square

    /* h, added twice */
    square_64 r4, r5
    mov     r4, r8
    mov     r5, r9
    adds    r4, r0
    adcs    r5, r1
    str     r4, [sp, #\low + 8]
    str     r5, [sp, #\low + 12]
    mov     r4, r10
    mov     r5, r11
    mov     r7, r12
    adcs    r4, r2
    adcs    r5, r3
    adcs    r6, r7
    asrs    r7, r6, #31
    adds    r0, r4
    adcs    r1, r5
    adcs    r2, r6
    adcs    r3, r7
.endm

/* void fe_sqr(fe *r, const fe *a)
 * Clobbers: r0-r12, lr
 * Cycles: 853 (m0), 852 (m0+)
 */
routine fe_sqr
    push    {r0-r2, lr}
    sub     sp, #FRAME

    difference_of_halves r1
    square_128 M0
    store_half M1

    ldr     r0, [sp, #OPERAND_A]
    adds    r0, #16
    ldm     r0, {r0-r3}
    square_128 H0
    store_half H1

    ldr     r0, [sp, #OPERAND_A]
    ldm     r0, {r0-r3}
    square_128 L0

    combine square
    reduce_and_return
end_routine fe_sqr
