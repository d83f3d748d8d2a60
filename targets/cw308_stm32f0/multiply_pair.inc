/* Multiplies a pair of numbers by the matrix of a batch, on the Cortex-M0. gcd.h defines the types.
 *
 * The sizes in a row add up to 2^15 at most. So a row times two unsigned 16-bit digits, plus a signed
 * 16-bit carry, lies between -2^31 and 2^31 - 1: a sum never needs a second register.
 *
 * r1 and r2 hold the sums of the two rows. The matrix is in r8 = u, r9 = v, r6 = q and r7 = r.
 */
#include "../common/cortex_m/routine.inc"

/* The file that includes this one defines SECOND, the bytes of a number, and DIGITS_IN_ROUND. */

/* Adds a digit times a column of the matrix to the sums.
 * Inputs: r3 = the digit, `upper` and `lower` = the column
 * Results: r1, r2
 * Clobbers: r3, r4
 * Cycles: 5
 */
.macro add_column upper, lower
    mov     r4, \upper
    muls    r4, r3
    adds    r1, r4
    muls    r3, \lower
    adds    r2, r3
.endm

/* Transforms one digit of each number in place.
 * Inputs: r0 + `offset` = the address of the first number's digit, r1 and r2 = the carries, the matrix
 * Results: r1 and r2 = the next carries
 * Clobbers: r3, r4
 * Cycles: 20
 */
.macro transform_digits offset
    ldrh    r3, [r0, #\offset]
    add_column r8, r6
    ldrh    r3, [r0, #SECOND + \offset]
    add_column r9, r7
    strh    r1, [r0, #\offset]
    strh    r2, [r0, #SECOND + \offset]
    asrs    r1, r1, #16
    asrs    r2, r2, #16
.endm

/* Replaces a pair, read as unsigned, by its product with the matrix, cut to the same length.
 * Inputs: r0 = the pair, r1 = the transition
 * Results: r1 and r2 = the signed parts that were cut off, and the matrix in its registers. r0 is kept.
 * Clobbers: r3-r5
 * Cycles: 353 (m0), 349 (m0+) for X25519
 */
routine gcd_multiply_pair
    ldm     r1!, {r4-r7}
    mov     r8, r4
    mov     r9, r5
    movs    r1, #0
    movs    r2, #0
    movs    r5, #SECOND
    adds    r5, r0
1:  .set    .Loffset, 0
    .rept DIGITS_IN_ROUND
    transform_digits .Loffset
    .set    .Loffset, .Loffset + 2
    .endr
    adds    r0, #2 * DIGITS_IN_ROUND
    cmp     r0, r5
    bne     1b
    subs    r0, #SECOND
    bx      lr
end_routine gcd_multiply_pair
