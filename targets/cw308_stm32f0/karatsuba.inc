/* What multiplication and squaring share: one level of Karatsuba over 128-bit halves, and the reduction.
 *
 * With X = 2^128, L = a0 b0, H = a1 b1 and M = |a0 - a1| |b0 - b1|, the product is
 *     L + (L + H -+ M) X + H X^2.
 * Long carry chains are possible because MOV, MULS, EORS, UXTH, loads and stores all keep the carry flag.
 */
#include "../common/cortex_m/routine.inc"

/* The frame. Each product is two halves of 16 bytes. Above them lie the pushed r0-r2 and lr. */
    .equ L0, 0
    .equ L1, 16
    .equ H0, 32
    .equ H1, 48
    .equ M0, 64
    .equ M1, 80
    .equ SUBTRACT, 96 /* all ones if M is subtracted, 0 if it is added */
    .equ SPILL, 100
    .equ FRAME, 104
    .equ RESULT, FRAME
    .equ OPERAND_A, FRAME + 4
    .equ OPERAND_B, FRAME + 8

/* r4-r7 = the half at `offset` in the frame */
.macro load_half offset
    add     r4, sp, #\offset
    ldm     r4, {r4-r7}
.endm

/* The half at `offset` in the frame = r0-r3. Clobbers r7. */
.macro store_half offset
    add     r7, sp, #\offset
    stm     r7!, {r0-r3}
.endm

/* r0-r3 = |low half - high half| of the element at `pointer`, and r4 = all ones if that was negative. */
.macro difference_of_halves pointer
    ldm     \pointer, {r0-r7}
    subs    r0, r4
    sbcs    r1, r5
    sbcs    r2, r6
    sbcs    r3, r7
    sbcs    r4, r4
    .irp limb, r0, r1, r2, r3
    eors    \limb, r4
    .endr
    subs    r0, r4
    sbcs    r1, r4
    sbcs    r2, r4
    sbcs    r3, r4
.endm

/* One limb of the chain that adds or subtracts M. A square's M is always subtracted. */
.macro middle_limb kind, limb, index
    ldr     r5, [sp, #M0 + 4 * \index]
    .ifc \kind, square
    sbcs    \limb, r5
    .else
    eors    r5, r4
    adcs    \limb, r5
    .endif
.endm

.macro parked_middle_limb kind, parked, index
    mov     r6, \parked
    middle_limb \kind, r6, \index
    mov     \parked, r6
.endm

/* From L's high half in r0-r3 and the rest in the frame, makes the product's four quarters:
 * the first at L0, the second in r8-r11, the third at H0 (with r12 still to be added), the fourth in r0-r3.
 */
.macro combine kind
    /* Both middle quarters contain T = L1 + H0. Its carry, r12, belongs to the third and the fourth. */
    load_half H0
    adds    r0, r4
    adcs    r1, r5
    adcs    r2, r6
    adcs    r3, r7
    movs    r4, #0
    adcs    r4, r4
    mov     r12, r4

    load_half L0
    adds    r4, r0
    adcs    r5, r1
    adcs    r6, r2
    adcs    r7, r3
    mov     r8, r4
    mov     r9, r5
    mov     r10, r6
    mov     r11, r7
    load_half H1
    adcs    r0, r4
    adcs    r1, r5
    adcs    r2, r6
    adcs    r3, r7
    movs    r7, #0
    adcs    r7, r7
    add     r7, r12

    .ifc \kind, square
    subs    r4, r4
    .else
    ldr     r4, [sp, #SUBTRACT]
    asrs    r4, r4, #1
    .endif
    parked_middle_limb \kind, r8, 0
    parked_middle_limb \kind, r9, 1
    parked_middle_limb \kind, r10, 2
    parked_middle_limb \kind, r11, 3
    middle_limb \kind, r0, 4
    middle_limb \kind, r1, 5
    middle_limb \kind, r2, 6
    middle_limb \kind, r3, 7
    .ifc \kind, square
    sbcs    r7, r4
    .else
    adcs    r7, r4
    .endif

    /* What the fourth quarter receives, r7, may be negative. */
    add     r6, sp, #H0
    stm     r6!, {r0-r3}
    ldm     r6!, {r0-r3}
    asrs    r6, r7, #31
    adds    r0, r7
    adcs    r1, r6
    adcs    r2, r6
    adcs    r3, r6
.endm

/* r2 += 38 r3 + r4 + the carry flag; what overflows is left in r4 and the flag. r6 is 38 and r7 is 0. */
.macro reduce_limb
    uxth    r1, r3
    muls    r1, r6
    adcs    r1, r4
    lsrs    r3, r3, #16
    muls    r3, r6
    lsrs    r4, r3, #16
    lsls    r3, r3, #16
    adds    r2, r1
    adcs    r4, r7
    adds    r2, r3
.endm

.macro reduce_parked_limb low, high, index
    mov     r2, \low
    mov     r3, \high
    reduce_limb
    str     r2, [r0, #4 * \index]
.endm

/* Stores low + 38 high, from what `combine` left, and returns.
 *
 * The top limb goes first, and all of it from bit 255 up comes back, times 19, as the first carry. One pass
 * is then enough: the top limb has 31 bits when the last carry reaches it. Folding at bit 255 also keeps a
 * product's parity from following its operands', as it would modulo the even number 2^256 - 38.
 */
.macro reduce_and_return
    mov     r5, r2
    mov     r2, r11
    mov     r11, r1
    mov     lr, r0
    movs    r6, #38
    movs    r4, #0
    adds    r7, r4, #0
    reduce_limb
    mov     r1, r12
    adcs    r4, r1
    mov     r12, r5
    lsls    r5, r2, #1
    adcs    r4, r4
    lsrs    r5, r5, #1 /* and clears the carry flag */
    movs    r1, #19
    muls    r4, r1

    ldr     r0, [sp, #RESULT]
    .irp index, 0, 1, 2, 3
    ldr     r2, [sp, #L0 + 4 * \index]
    ldr     r3, [sp, #H0 + 4 * \index]
    reduce_limb
    str     r2, [r0, #4 * \index]
    .endr
    reduce_parked_limb r8, lr, 4
    reduce_parked_limb r9, r11, 5
    reduce_parked_limb r10, r12, 6
    adcs    r5, r4
    str     r5, [r0, #28]
    add     sp, #FRAME + 12
    pop     {pc}
.endm
