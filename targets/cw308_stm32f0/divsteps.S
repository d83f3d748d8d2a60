/* A batch of 15 division steps on the Cortex-M0. gcd.h defines the step and the types.
 *
 * The steps depend only on the low 15 bits of f and g, so one word of each is enough. A row of the matrix
 * is one word too: its left entry plus 2^16 times its right entry.
 */
#include "../common/cortex_m/routine.inc"

#ifndef SECOND
#define SECOND 32 /* the offset of a pair's second number */
#endif
#define ZETA_OFFSET 16 /* in a transition */

/* Three steps in each of five rounds take 76 bytes less than five in each of three, and 12 cycles more. */
#define ROUNDS 5
#define STEPS_IN_ROUND 3

/* One step. It doubles the row of f instead of halving the row of g, which keeps the entries whole.
 * Inputs and results: r0 = zeta, r4 = f, r5 = g, r6 = the row of f, r7 = the row of g
 * Clobbers: r1-r3
 * Cycles: 19
 */
.macro divstep
    lsls    r2, r5, #31
    lsrs    r1, r2, #31
    ands    r2, r0
    asrs    r2, r2, #31     /* all ones to exchange: g is odd and zeta is negative */
    orrs    r1, r2          /* the multiple of f that g gains: -1 to exchange, else g mod 2 */
    eors    r0, r2
    subs    r0, #1

    /* To exchange, f gains g - f. */
    movs    r3, r4
    muls    r3, r1
    adds    r5, r3
    movs    r3, r5
    ands    r3, r2
    adds    r4, r3
    lsrs    r5, r5, #1

    muls    r1, r6
    adds    r7, r1
    ands    r2, r7
    adds    r6, r2
    lsls    r6, r6, #1
.endm

/* Splits a row. Its entries are above -2^15 and at most 2^15, so their negatives fit 16 signed bits.
 * Input: `row`
 * Results: `left`, and the right entry in `row`
 * Clobbers: nothing else
 * Cycles: 6
 */
.macro split_row left, row
    negs    \row, \row
    sxth    \left, \row
    subs    \row, \left
    asrs    \row, \row, #16
    negs    \left, \left
    negs    \row, \row
.endm

/* void gcd_divsteps(const pair *fg, transition *t)
 * Clobbers: r0-r9
 * Cycles: 347 (m0), 342 (m0+)
 *
 * Advances the zeta of t, and sets its matrix.
 */
routine gcd_divsteps
    mov     r8, r1
    ldr     r4, [r0]
    ldr     r5, [r0, #SECOND]
    ldr     r0, [r1, #ZETA_OFFSET]
    movs    r6, #1
    lsls    r7, r6, #16
    movs    r3, #ROUNDS
1:  mov     r9, r3
    .rept STEPS_IN_ROUND
    divstep
    .endr
    mov     r3, r9
    subs    r3, #1
    bne     1b

    movs    r3, r6
    split_row r2, r3
    split_row r6, r7
    mov     r1, r8
    str     r0, [r1, #ZETA_OFFSET]
    stm     r1!, {r2, r3, r6, r7}
    bx      lr
end_routine gcd_divsteps
