/* The generator's block function, with 14 of its 16 words in registers. With the portable one, the
 * generator would be a tenth of all that `rand` adds to this field's ladder.
 *
 * The state's rows are a in r0-r3, b in r4-r7, d in r8-r11, and half of c in r12 and lr. No rotation has an
 * instruction of its own: a word of b or d is rotated by whichever instruction reads it.
 */
#include "../../common/cortex_m/routine.inc"

/* Between quarter rounds, a word of b or d is its register rotated right by this much. */
    .equ B_TURN, 32 - 7
    .equ D_TURN, 32 - 8

/* The frame holds row c, a counter, and the two arguments. */
    .equ C_LOW, 0
    .equ C_HIGH, 8
    .equ COUNT, 16
    .equ ARGUMENTS, 20

/* The quarter round of RFC 8439, in place. It leaves the flags alone.
 * Cycles: 8
 */
.macro quarter_round a, b, c, d
    add     \a, \a, \b, ror #B_TURN
    eor     \d, \a, \d, ror #D_TURN
    add     \c, \c, \d, ror #32 - 16
    eor     \b, \c, \b, ror #B_TURN
    add     \a, \a, \b, ror #32 - 12
    eor     \d, \a, \d, ror #32 - 16
    add     \c, \c, \d, ror #D_TURN
    eor     \b, \c, \b, ror #32 - 12
.endm

/* Stores four words of the output: those of the input, plus these registers rotated right by `turn`.
 * Inputs: the output in r12 and the input in lr, which both move on
 * Clobbers: r0-r3
 * Cycles: 14
 */
.macro finish_row turn, w0, w1, w2, w3
    ldm     lr!, {r0-r3}
    add     r0, r0, \w0, ror #\turn
    add     r1, r1, \w1, ror #\turn
    add     r2, r2, \w2, ror #\turn
    add     r3, r3, \w3, ror #\turn
    stm     r12!, {r0-r3}
.endm

/* void chacha_block(uint32_t out[16], const uint32_t in[16])
 * Clobbers: r0-r3, r12, lr
 * Cycles: 1044 (m4)
 */
routine chacha_block
    push    {r0, r1, r4-r11, lr}
    add     lr, r1, #32
    ldm     lr, {r4-r11}
    mov     r12, #10                    /* double rounds */
    push    {r4-r7, r12}
    ldm     r1, {r0-r7}
    .irp b, r4, r5, r6, r7
    ror     \b, \b, #32 - B_TURN
    .endr
    .irp d, r8, r9, r10, r11
    ror     \d, \d, #32 - D_TURN
    .endr

1:  ldrd    r12, lr, [sp, #C_LOW]
    quarter_round r0, r4, r12, r8
    quarter_round r1, r5, lr, r9
    strd    r12, lr, [sp, #C_LOW]
    ldrd    r12, lr, [sp, #C_HIGH]
    quarter_round r2, r6, r12, r10
    quarter_round r3, r7, lr, r11
    quarter_round r0, r5, r12, r11
    quarter_round r1, r6, lr, r8
    strd    r12, lr, [sp, #C_HIGH]
    ldrd    r12, lr, [sp, #C_LOW]
    quarter_round r2, r7, r12, r9
    quarter_round r3, r4, lr, r10
    strd    r12, lr, [sp, #C_LOW]
    ldr     r12, [sp, #COUNT]
    subs    r12, #1
    str     r12, [sp, #COUNT]
    bne     1b

    /* Rows a and b go on the stack below row c, so that three rows come off it in the output's order. */
    ldrd    r12, lr, [sp, #ARGUMENTS]
    push    {r0-r7}
    .irp turn, 0, B_TURN, 0
    pop     {r4-r7}
    finish_row \turn, r4, r5, r6, r7
    .endr
    finish_row D_TURN, r8, r9, r10, r11
    pop     {r0-r2}                     /* the counter and the arguments */
    pop     {r4-r11, pc}
end_routine chacha_block

/* A variant may replace it, as it may the portable one. */
    .weak chacha_block
