/* Sums and differences. operands.inc explains X and places, and must be included first.
 *
 * A sum takes its top limb first, and folds all of it from bit 255 up back in, times 19, as the first carry.
 * One pass of UMAAL, which cannot overflow and leaves the flags alone, is then enough.
 */

/* Ends a subtraction whose limbs are in X and whose borrow is in the carry flag.
 * Clobbers: r8, r9
 * Cycles: 13
 *
 * The difference is low + 2^255 t, with low < 2^255 and t from -2 to 1. X becomes low + 2^255 - 19 (1 - t).
 */
.macro fold_difference
    mvn.w   r8, r7, rrx
    lsr.w   r8, r8, #30                 /* 1 - t, from 0 to 3 */
    mov.w   r9, #19
    mul     r8, r8, r9
    orr.w   r7, r7, #1 << 31
    subs.w  r0, r0, r8
    .irp limb, r1, r2, r3, r4, r5, r6, r7
    sbcs    \limb, \limb, #0            /* X >= 2^255 > 57, so no borrow leaves r7 */
    .endr
.endm

/* X = X - b.
 * Clobbers: r8-r11, lr
 * Cycles: 31
 */
.macro subtract b
    reach   \b, lr
    get     \b, lr, 0, r8, r9, r10, r11
    subs.w  r0, r0, r8
    sbcs.w  r1, r1, r9
    sbcs.w  r2, r2, r10
    sbcs.w  r3, r3, r11
    get     \b, lr, 4, r8, r9, r10, r11
    sbcs.w  r4, r4, r8
    sbcs.w  r5, r5, r9
    sbcs.w  r6, r6, r10
    sbcs.w  r7, r7, r11
    fold_difference
.endm

/* The element at `sum` = factor X + b, below 2^255 + 2^242, for a factor below 2^17. X stays as it is.
 * Inputs: `sum` and b are places in the frame
 * Clobbers: r8-r12, lr
 * Cycles: 34, and 1 for a factor above 2^16
 */
.macro store_sum sum, factor, b
    movw    lr, #\factor & 0xFFFF
    .if \factor >> 16
    movt    lr, #\factor >> 16
    .endif
    get     \b, sp, 7, r11
    get     \b, sp, 0, r8
    mov.w   r12, #0
    umlal   r11, r12, r7, lr            /* r12:r11 <= (factor + 1) (2^32 - 1), so r12 <= factor */
    adds.w  r11, r11, r11
    adc.w   r12, r12, r12
    mov.w   r10, #19
    mul     r12, r12, r10               /* the first carry <= 19 (2 factor + 1) < 2^23 */
    umaal   r8, r12, r0, lr             /* this carry <= factor + 1, and so is each later one */
    put     \sum, sp, 0, r8
    get     \b, sp, 1, r8, r9, r10
    umaal   r8, r12, r1, lr
    umaal   r9, r12, r2, lr
    umaal   r10, r12, r3, lr
    put     \sum, sp, 1, r8, r9, r10
    get     \b, sp, 4, r8, r9, r10
    umaal   r8, r12, r4, lr
    umaal   r9, r12, r5, lr
    umaal   r10, r12, r6, lr
    add.w   r11, r12, r11, lsr #1       /* <= 2^17 + 2^31 - 1 */
    put     \sum, sp, 4, r8, r9, r10, r11
.endm

/* Limb `index` of `sum_and_difference`: stores that of a + b, and leaves that of a - b in `difference`.
 * Inputs: the sum's carry in r11, 1 in r12, and the difference's borrow in the carry flag
 * Clobbers: a
 * Cycles: 3
 */
.macro both_limbs sum, index, difference, a, b, subtract=sbcs.w
    \subtract \difference, \a, \b
    umaal   \a, r11, \b, r12            /* this carry <= 2 */
    put     \sum, sp, \index, \a
.endm

/* The element at `sum` = x + z, below 2^255 + 2^226, and X = x - z, with one load of each limb.
 * Inputs: `sum` is a place in the frame, and `point` is the place of x, which z follows
 * Clobbers: r8-r12, lr
 * Cycles: 64
 */
.macro sum_and_difference sum, point
    reach   \point, lr
    get     \point, lr, 7, r9
    get     \point + ELEMENT, lr, 7, r10
    get     \point, lr, 0, r1, r2, r3, r4
    get     \point + ELEMENT, lr, 0, r5, r6, r7, r8
    adds.w  r11, r9, r10
    rrx     r11, r11
    lsr.w   r11, r11, #30
    mov.w   r12, #19
    mul     r11, r11, r12               /* the first carry <= 3 * 19 */
    mov.w   r12, #1
    both_limbs \sum, 0, r0, r1, r5, subs.w
    both_limbs \sum, 1, r1, r2, r6
    both_limbs \sum, 2, r2, r3, r7
    both_limbs \sum, 3, r3, r4, r8
    get     \point, lr, 4, r5, r6
    get     \point + ELEMENT, lr, 4, r7, r8
    both_limbs \sum, 4, r4, r5, r7
    both_limbs \sum, 5, r5, r6, r8
    get     \point, lr, 6, r7
    get     \point + ELEMENT, lr, 6, r8
    both_limbs \sum, 6, r6, r7, r8
    sbcs.w  r7, r9, r10
    add.w   r9, r9, r10
    bic.w   r9, r9, #1 << 31
    add.w   r9, r9, r11                 /* <= 2^31 - 1 + 2 */
    put     \sum, sp, 7, r9
    fold_difference
.endm
