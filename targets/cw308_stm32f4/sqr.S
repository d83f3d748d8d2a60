/* Squaring on the Cortex-M4, in 36 products.
 *
 * Row i adds a[i] (a[i] 2^(32 i) + 2 (a mod 2^(32 i))), shifted by i limbs. The limbs below a[i] are doubled
 * in place, one more for each row, with the carry flag running from row to row. The bit that leaves a[i-1]
 * is worth one more a[i] beside the square, where UMAAL has an addend to spare.
 *
 * a[0..5] are in r2-r7, and a[6] or a[7] in r1. The running sum grows by a register a row: r8-r12, lr, r0.
 */
#include "product.inc"

/* Doubles the limb below a, and sets spare to a if a bit left it, else to 0. */
.macro double below, a, spare, add=adcs
    and     \spare, \a, \below, asr #31
    \add    \below, \below, \below
.endm

/* Starts row i, whose first product completes limb i. */
.macro start_row i, a
    movs    r0, #0
    umaal   r0, r8, r2, \a
    str     r0, LIMB(\i)
.endm

/* Products 1 to `last` of a row. */
.macro continue_row last, a
    umaal   r8, r9, r3, \a
    .if \last >= 2
    umaal   r9, r10, r4, \a
    .endif
    .if \last >= 3
    umaal   r10, r11, r5, \a
    .endif
    .if \last >= 4
    umaal   r11, r12, r6, \a
    .endif
    .if \last >= 5
    umaal   r12, lr, r7, \a
    .endif
.endm

.macro row i, below, a, spare, add=adcs
    double  \below, \a, \spare, \add
    start_row \i, \a
    continue_row \i, \a
.endm

/* void fe_sqr(fe *r, const fe *a)
 * Clobbers: r0-r12, lr
 * Cycles: 127 (m4)
 */
routine fe_sqr
    ldm     r1, {r2-r9}
    push    {r0, r8, r9, lr}
    sub     sp, #LIMBS

    umull   r0, r8, r2, r2
    str     r0, LIMB(0)
    row     1, r2, r3, r9, adds
    row     2, r3, r4, r10
    row     3, r4, r5, r11
    row     4, r5, r6, r12
    row     5, r6, r7, lr

    /* Row 6 has no register for its spare until its first limb is out. */
    ldr     r1, [sp, #SAVED_1]
    start_row 6, r1
    double  r7, r1, r0
    continue_row 5, r1
    umaal   lr, r0, r1, r1

    /* Row 7 parks the sum's top limb and a[6] until its first products have freed two registers. */
    str     r0, LIMB(8)
    ldr     r1, [sp, #SAVED_2]
    movs    r0, #0
    umaal   r0, r8, r2, r1
    continue_row 5, r1
    ldr     r2, LIMB(8)
    ldr     r3, [sp, #SAVED_1]
    double  r3, r1, r4
    umaal   lr, r2, r3, r1
    umaal   r2, r4, r1, r1

    reduce_and_return r0, r8, r9, r10, r11, r12, lr, r2, r4, r1, r3, r5, r6, r7
end_routine fe_sqr
