/* Multiplication on the Cortex-M0, whose multiplier gives only 32 bits: Karatsuba over three schoolbook
 * products of 8 x 8 digits of 16 bits.
 *
 * One digit of a times every second digit of b gives four whole limbs that do not overlap. Such a row costs
 * three cycles a product: copy, multiply, add with carry. Rows that start in the middle of a limb are summed
 * on their own first, and shifted once.
 *
 * r0-r3 hold four limbs of the sum, in rotation, and r7 points to a. The even digits of b are in r8, r10, r12
 * and SPILL, the odd ones in r9, r11, lr and r6.
 */
#include "karatsuba.inc"

.macro split limb, even, odd
    uxth    r4, \limb
    lsrs    \limb, \limb, #16
    mov     \even, r4
    mov     \odd, \limb
.endm

.macro add_product add, limb, digit
    mov     r5, \digit
    muls    r5, r4
    \add    \limb, r5
.endm

/* s0-s3 += digit i of a times the even digits of b */
.macro even_row i, s0, s1, s2, s3
    ldrh    r4, [r7, #2 * \i]
    add_product adds, \s0, r8
    add_product adcs, \s1, r10
    add_product adcs, \s2, r12
    ldr     r5, [sp, #SPILL]
    muls    r5, r4
    adcs    \s3, r5
.endm

/* s0-s3 += digit i of a times the odd digits of b */
.macro odd_row i, s0, s1, s2, s3
    ldrh    r4, [r7, #2 * \i]
    add_product adds, \s0, r9
    add_product adcs, \s1, r11
    add_product adcs, \s2, lr
    muls    r4, r6
    adcs    \s3, r4
.endm

/* Stores the sum's lowest limb, and makes its register the new top limb: the last row's carry.
 * The next row adds a product to 0 or 1 there, which cannot carry, so one row in two needs this. */
.macro retire limb, offset
    str     \limb, [sp, #\offset]
    movs    \limb, #0
    adcs    \limb, \limb
.endm

/* high = bits 16-47 of high:low */
.macro shift_in high, low
    lsls    \high, \high, #16
    lsrs    r5, \low, #16
    orrs    \high, r5
.endm

/* Multiplies the 128 bits at r7 by r0-r3. The low half goes to `low` in the frame and the high half to
 * r0-r3. The 16 bytes at `scratch` are overwritten. */
.macro multiply_128 low, scratch
    split   r0, r8, r9
    split   r1, r10, r11
    split   r2, r12, lr
    lsrs    r6, r3, #16
    uxth    r3, r3
    str     r3, [sp, #SPILL]

    /* Rows that start in the middle of a limb */
    ldrh    r4, [r7, #2]
    mov     r0, r8
    mov     r1, r10
    mov     r2, r12
    .irp limb, r0, r1, r2, r3
    muls    \limb, r4
    .endr
    odd_row  0, r0, r1, r2, r3
    retire   r0, \low
    even_row 3, r1, r2, r3, r0
    odd_row  2, r1, r2, r3, r0
    retire   r1, \low + 4
    even_row 5, r2, r3, r0, r1
    odd_row  4, r2, r3, r0, r1
    retire   r2, \low + 8
    even_row 7, r3, r0, r1, r2
    odd_row  6, r3, r0, r1, r2
    movs    r4, #0
    adcs    r4, r4

    /* Shift them by 16 bits. The high half waits, and the low half starts the next sum. */
    shift_in r4, r2
    shift_in r2, r1
    shift_in r1, r0
    shift_in r0, r3
    add     r5, sp, #\scratch
    stm     r5!, {r0-r2, r4}
    add     r0, sp, #\low
    ldm     r0, {r0-r2}
    shift_in r3, r2
    shift_in r2, r1
    shift_in r1, r0
    lsls    r0, r0, #16

    /* Rows that start at a limb */
    even_row 0, r0, r1, r2, r3
    retire   r0, \low
    odd_row  1, r1, r2, r3, r0
    even_row 2, r1, r2, r3, r0
    retire   r1, \low + 4
    odd_row  3, r2, r3, r0, r1
    even_row 4, r2, r3, r0, r1
    retire   r2, \low + 8
    odd_row  5, r3, r0, r1, r2
    even_row 6, r3, r0, r1, r2
    retire   r3, \low + 12
    odd_row  7, r0, r1, r2, r3

    load_half \scratch
    adds    r0, r4
    adcs    r1, r5
    adcs    r2, r6
    adcs    r3, r7
.endm

/* void fe_mul(fe *r, const fe *a, const fe *b)
 * Clobbers: r0-r12, lr
 * Cycles: 1259 (m0), 1258 (m0+)
 */
routine fe_mul
    push    {r0-r2, lr}
    sub     sp, #FRAME

    /* M, with a's difference at L0 for now */
    mov     r8, r2
    difference_of_halves r1
    store_half L0
    mov     r9, r4
    mov     r0, r8
    difference_of_halves r0
    mov     r5, r9
    eors    r4, r5
    mvns    r4, r4
    str     r4, [sp, #SUBTRACT]
    add     r7, sp, #L0
    multiply_128 M0, M1
    store_half M1

    /* H */
    ldr     r7, [sp, #OPERAND_A]
    ldr     r0, [sp, #OPERAND_B]
    adds    r7, #16
    adds    r0, #16
    ldm     r0, {r0-r3}
    multiply_128 H0, H1
    store_half H1

    /* L */
    ldr     r7, [sp, #OPERAND_A]
    ldr     r0, [sp, #OPERAND_B]
    ldm     r0, {r0-r3}
    multiply_128 L0, L1

    combine product
    reduce_and_return
end_routine fe_mul
