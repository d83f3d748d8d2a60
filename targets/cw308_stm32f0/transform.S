/* Applies the matrix of a batch to the 256-bit numbers of X25519's inversion. gcd.h defines the types. */
#define SECOND 32         /* the offset of a pair's second number */
#define TOP_WORD 28       /* the offset of a number's top word */
#define DIGITS_IN_ROUND 4 /* Eight would take 128 bytes more, and save 1.5% of the inversion. */

#include "multiply_pair.inc"

/* Shifts one word down by 15 bits.
 * Inputs: `word`, and the word `above` it
 * Result: `word`
 * Clobbers: r2
 * Cycles: 3
 */
.macro shift_word word, above
    lsrs    \word, \word, #15
    lsls    r2, \above, #17
    orrs    \word, r2
.endm

/* Shifts four words down by 15 bits, and stores them.
 * Inputs: r3-r6 = the words, r7 = the word above them, r1 = the address
 * Results: r1 is advanced, and r7 is kept.
 * Clobbers: r2-r6
 * Cycles: 17
 */
.macro store_shifted
    shift_word r3, r4
    shift_word r4, r5
    shift_word r5, r6
    shift_word r6, r7
    stm     r1!, {r3-r6}
.endm

/* Divides a number by 2^15 in place.
 * Inputs: r0 = r1 = its address, `high` = its part above 256 bits
 * Results: r0 and r1 point past it.
 * Clobbers: r2-r7
 * Cycles: 46
 */
.macro divide high
    ldm     r0!, {r3-r7}
    store_shifted
    movs    r3, r7
    ldm     r0!, {r4-r6}
    mov     r7, \high
    store_shifted
.endm

/* void gcd_transform_exact(pair *fg, const transition *t)
 * Clobbers: r0-r11, lr
 * Cycles: 478 (m0), 472 (m0+)
 *
 * (f, g) = (u f + v g, q f + r g) / 2^15, in two's complement. Neither result is larger than both inputs.
 */
routine gcd_transform_exact
    push    {lr}
    ldr     r3, [r0, #TOP_WORD]
    ldr     r4, [r0, #SECOND + TOP_WORD]
    mov     r10, r3
    mov     r11, r4
    bl      gcd_multiply_pair

    /* A negative number has one more digit, which is -1. */
    mov     r3, r10
    asrs    r3, r3, #31
    add_column r8, r6
    mov     r3, r11
    asrs    r3, r3, #31
    add_column r9, r7

    mov     r8, r1
    mov     r9, r2
    movs    r1, r0
    divide  r8
    divide  r9
    pop     {pc}
end_routine gcd_transform_exact

/* Brings a number between 0 and 2^256 in place, by subtracting k p. With t as its signed part above 255 bits,
 * k is t, or t - 1 if t is negative. That leaves the low 255 bits plus 19 k, and 2^255 more for a negative t.
 * Inputs: r0 = r1 = its address, r2 = its signed part above 256 bits
 * Results: r0 and r1 point past it.
 * Clobbers: r2-r7
 * Cycles: 38
 */
.macro fold
    ldr     r4, [r0, #TOP_WORD]
    asrs    r3, r2, #31
    lsls    r4, r4, #1
    adcs    r2, r2
    adds    r2, r3
    movs    r4, #19
    muls    r2, r4          /* 19 k, whose sign is in r3 */

    ldm     r0!, {r4-r7}
    adds    r4, r2
    adcs    r5, r3
    adcs    r6, r3
    adcs    r7, r3
    stm     r1!, {r4-r7}
    ldm     r0!, {r4-r7}
    adcs    r4, r3
    adcs    r5, r3
    adcs    r6, r3
    adcs    r7, r3
    lsls    r2, r2, #31     /* Only the lowest bit of k counts in 2^255 k, and 19 k has the same one. */
    subs    r7, r2
    stm     r1!, {r4-r7}
.endm

/* void gcd_transform_mod_p(pair *de, const transition *t)
 * Clobbers: r0-r9, lr
 * Cycles: 443 (m0), 437 (m0+)
 *
 * (d, e) = (u d + v e, q d + r e) modulo p.
 */
routine gcd_transform_mod_p
    push    {lr}
    bl      gcd_multiply_pair
    mov     r9, r2
    movs    r2, r1
    movs    r1, r0
    fold
    mov     r2, r9
    fold
    pop     {pc}
end_routine gcd_transform_mod_p
