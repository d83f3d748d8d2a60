/* The linear field operations on the Cortex-M0. An element is held in r8-r11 (its low half) and r4-r7.
 *
 * Each folds what lies above bit 254 back in, times 19. That leaves room in the top limb for the last carry.
 */
#include "../common/cortex_m/routine.inc"

.macro combine_half first, next
    ldm     r1!, {r4-r7}
    ldm     r2!, {r0, r3}
    \first  r4, r0
    \next   r5, r3
    ldm     r2!, {r0, r3}
    \next   r6, r0
    \next   r7, r3
.endm

.macro park_low_half
    mov     r8, r4
    mov     r9, r5
    mov     r10, r6
    mov     r11, r7
.endm

/* The element = [r1] + [r2] or [r1] - [r2], with the carry flag as bit 256. Keeps r0. */
.macro combine first, next
    mov     r12, r0
    combine_half \first, \next
    park_low_half
    combine_half \next, \next
    mov     r0, r12
.endm

/* Stores the element plus or minus 19 r3 at r0, and leaves r0 just past it. */
.macro fold_and_store first, next
    movs    r1, #19
    muls    r3, r1
    mov     r1, r8
    mov     r2, r9
    \first  r1, r3
    movs    r3, #0
    \next   r2, r3
    stm     r0!, {r1, r2}
    mov     r1, r10
    mov     r2, r11
    .irp limb, r1, r2, r4, r5, r6, r7
    \next   \limb, r3
    .endr
    stm     r0!, {r1, r2, r4-r7}
.endm

/* Moves the element's bit 255 into the bottom of r3, shifting r3 up. */
.macro take_top_bit
    lsls    r7, r7, #1
    adcs    r3, r3
    lsrs    r7, r7, #1
.endm

/* void fe_add(fe *r, const fe *a, const fe *b)
 * Clobbers: r0-r12
 * Cycles: 69 (m0), 68 (m0+)
 */
routine fe_add
    combine adds, adcs
    movs    r3, #0
    adcs    r3, r3
    take_top_bit
    fold_and_store adds, adcs
    bx      lr
end_routine fe_add

/* void fe_sub(fe *r, const fe *a, const fe *b)
 * Clobbers: r0-r12
 * Cycles: 72 (m0), 71 (m0+)
 *
 * The difference is low + 2^255 t, with t from -2 to 1. This returns low + 2^255 - 19 (1 - t), which
 * cannot be negative.
 */
routine fe_sub
    combine subs, sbcs
    sbcs    r3, r3
    take_top_bit
    movs    r2, #1
    subs    r3, r2, r3
    lsls    r2, r2, #31
    orrs    r7, r2
    fold_and_store subs, sbcs
    bx      lr
end_routine fe_sub

.macro load_element
    ldm     r0!, {r4-r7}
    park_low_half
    ldm     r0!, {r4-r7}
    subs    r0, #32
.endm

/* void fe_reduce(fe *r)
 * Clobbers: r0-r11
 * Cycles: 94 (m0), 93 (m0+)
 */
routine fe_reduce
    /* Fold bit 255 and add 19 more: bit 255 is then set exactly if the folded value is p or above. */
    load_element
    movs    r3, #0
    take_top_bit
    adds    r3, #1
    fold_and_store adds, adcs
    subs    r0, #32

    /* If so, dropping that bit completes the subtraction of p. If not, take the 19 back. */
    load_element
    take_top_bit
    movs    r2, #1
    eors    r3, r2
    fold_and_store subs, sbcs
    bx      lr
end_routine fe_reduce

/* r3:r6 = 121666 a[i] + b[i] + r3. With a[i] = 2^16 h + l and r8 = 121666 - 2^16,
 * the product is r8 l + 2^16 (r8 h + l) + 2^32 h, and each term fits a register. */
.macro scale_limb i
    ldr     r5, [r1, #4 * \i]
    uxth    r4, r5
    lsrs    r5, r5, #16
    mov     r6, r8
    muls    r6, r4
    adds    r6, r3
    mov     r7, r8
    muls    r7, r5
    adds    r7, r4
    lsrs    r3, r7, #16
    lsls    r7, r7, #16
    ldr     r4, [r2, #4 * \i]
    adds    r6, r4
    adcs    r3, r5
    movs    r5, #0
    adds    r6, r7
    adcs    r3, r5
.endm

/* void fe_mul_a24_add(fe *r, const fe *a, const fe *b)
 * Clobbers: r3-r9
 * Cycles: 184 (m0), 183 (m0+)
 */
routine fe_mul_a24_add
    movs    r3, #(121666 - 65536) >> 8
    lsls    r3, r3, #8
    adds    r3, #121666 & 0xFF
    mov     r8, r3

    /* The top limbs give the first carry. */
    movs    r3, #0
    scale_limb 7
    movs    r7, r6
    take_top_bit
    mov     r9, r7
    movs    r4, #19
    muls    r3, r4

    .irp i, 0, 1, 2, 3, 4, 5, 6
    scale_limb \i
    str     r6, [r0, #4 * \i]
    .endr
    add     r3, r9
    str     r3, [r0, #28]
    bx      lr
end_routine fe_mul_a24_add
