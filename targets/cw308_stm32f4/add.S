/* The linear field operations on the Cortex-M4. An element is held in r4-r11.
 *
 * Each folds what lies above bit 254 back in, times 19. That leaves room in the top limb for the last carry.
 */
#include "../common/cortex_m/routine.inc"

/* r4-r11 = [r1] + [r2] or [r1] - [r2], with the carry flag as bit 256. */
.macro combine first, next
    ldm     r1, {r4-r11}
    ldm     r2!, {r1, r3, r12}
    \first  r4, r4, r1
    \next   r5, r5, r3
    \next   r6, r6, r12
    ldm     r2!, {r1, r3, r12}
    \next   r7, r7, r1
    \next   r8, r8, r3
    \next   r9, r9, r12
    ldm     r2!, {r1, r3}
    \next   r10, r10, r1
    \next   r11, r11, r3
.endm

/* Adds 19 r1 to r4-r11, or subtracts it. */
.macro fold first, next
    movs    r2, #19
    muls    r1, r2, r1
    \first  r4, r4, r1
    .irp limb, r5, r6, r7, r8, r9, r10, r11
    \next   \limb, \limb, #0
    .endr
.endm

/* void fe_add(fe *r, const fe *a, const fe *b)
 * Clobbers: r1-r12
 * Cycles: 54 (m4)
 */
routine fe_add
    combine adds, adcs
    rrx     r1, r11
    lsrs    r1, r1, #30
    bic     r11, r11, #1 << 31
    fold    adds, adcs
    stm     r0, {r4-r11}
    bx      lr
end_routine fe_add

/* void fe_sub(fe *r, const fe *a, const fe *b)
 * Clobbers: r1-r12
 * Cycles: 54 (m4)
 *
 * The difference is low + 2^255 t, with t from -2 to 1. This returns low + 2^255 - 19 (1 - t), which
 * cannot be negative. 1 - t is the complement of the carry flag and bit 255.
 */
routine fe_sub
    combine subs, sbcs
    mvn     r1, r11, rrx
    lsrs    r1, r1, #30
    orr     r11, r11, #1 << 31
    fold    subs, sbcs
    stm     r0, {r4-r11}
    bx      lr
end_routine fe_sub

/* void fe_mul_a24_add(fe *r, const fe *a, const fe *b)
 * Clobbers: r0-r12
 * Cycles: 55 (m4)
 */
routine fe_mul_a24_add
    /* The top limbs give the first carry. */
    ldr     r4, [r1, #28]
    ldr     r5, [r2, #28]
    movw    r12, #121666 & 0xFFFF
    movt    r12, #121666 >> 16
    movs    r3, #0
    umlal   r5, r3, r4, r12
    adds    r5, r5, r5
    adcs    r3, r3, r3
    movs    r4, #19
    muls    r3, r4, r3

    ldm     r1!, {r8-r11}
    ldm     r2!, {r4-r7}
    umaal   r4, r3, r8, r12
    umaal   r5, r3, r9, r12
    umaal   r6, r3, r10, r12
    umaal   r7, r3, r11, r12
    stm     r0!, {r4-r7}

    ldm     r1, {r8-r11}
    ldm     r2, {r4-r7}
    umaal   r4, r3, r8, r12
    umaal   r5, r3, r9, r12
    umaal   r6, r3, r10, r12
    mla     r7, r11, r12, r7
    bic     r7, r7, #1 << 31
    add     r7, r3
    stm     r0!, {r4-r7}
    bx      lr
end_routine fe_mul_a24_add

/* void fe_reduce(fe *r)
 * Clobbers: r1, r2, r4-r11
 * Cycles: 48 (m4)
 */
routine fe_reduce
    /* Fold bit 255 and add 19 more: bit 255 is then set exactly if the folded value is p or above. */
    ldm     r0, {r4-r11}
    lsr     r1, r11, #31
    adds    r1, #1
    bic     r11, r11, #1 << 31
    fold    adds, adcs

    /* If so, dropping that bit completes the subtraction of p. If not, take the 19 back. */
    mvn     r1, r11
    lsrs    r1, r1, #31
    bic     r11, r11, #1 << 31
    fold    subs, sbcs
    stm     r0, {r4-r11}
    bx      lr
end_routine fe_reduce
