/* Products that end in X. operands.inc explains X and places, and must be included first.
 *
 * UMAAL lo, hi, a, b sets hi:lo = a b + lo + hi. That is at most (2^32 - 1)^2 + 2 (2^32 - 1) = 2^64 - 1, so
 * it loses no carry, whatever its operands are. The sums below therefore need no bound of their own.
 */

/* Sets limbs of the product aside in the frame, from limb `first` up, and takes them back. */
.macro spill first, registers:vararg
    put     LIMBS, sp, \first, \registers
.endm

.macro unspill first, registers:vararg
    get     LIMBS, sp, \first, \registers
.endm

/* Adds products to the word `low` of a column. Each comes as (word, a, b): it takes in another word of the
 * column, and leaves a word of the next column in that register.
 * Cycles: 1 for each product
 */
.macro column low, word, a, b, others:vararg
    umaal   \low, \word, \a, \b
    .ifnb \others
    column  \low, \others
    .endif
.endm

/* X = low + 38 high modulo p, below 2^255 + 2^230.
 * Inputs: limbs 0-6 spilled, limb 7 in lr, limbs 8-10 in r3-r5, 11-14 in r8-r11, and 15 in `top`: r1 or r6
 * Clobbers: r12, lr
 * Cycles: 24
 *
 * The top limb goes first, and all of it from bit 255 up comes back as the first carry, so one pass is
 * enough. Folding at bit 255 also keeps a product's parity from following its operands'.
 */
.macro reduce top
    mov.w   r12, #38
    mov.w   r7, #0
    umlal   lr, r7, \top, r12           /* r7:lr <= 39 (2^32 - 1), so r7 <= 38 */
    and.w   r0, r12, lr, asr #31
    bic.w   lr, lr, #1 << 31
    lsr.w   r0, r0, #1
    mla     r7, r7, r12, r0             /* the first carry <= 38 * 38 + 19 */
    unspill 0, r0, r1, r2
    umaal   r0, r7, r3, r12             /* this carry <= 39, and so is each later one */
    umaal   r1, r7, r4, r12
    umaal   r2, r7, r5, r12
    unspill 3, r3, r4, r5, r6
    umaal   r3, r7, r8, r12
    umaal   r4, r7, r9, r12
    umaal   r5, r7, r10, r12
    umaal   r6, r7, r11, r12
    add.w   r7, r7, lr                  /* <= 39 + 2^31 - 1 */
.endm

/* (r4, r5, r8, r7) times r0-r3, a column at a time, so that UMULL starts each and no register is cleared.
 * Limb 0 goes to `lowest`, which is lr or r12. Limbs 1-3 are spilled as `first` + 1 to `first` + 3, and so is
 * limb 0 as `first` if it is in r12. Limbs 4-7 stay in the running sum: r9, r10, r11 and r6.
 * Clobbers: r12
 * Cycles: 19, and 1 to spill limb 0
 */
.macro block first, lowest
    umull   \lowest, r9, r4, r0
    .ifc \lowest, r12
    spill   \first, r12
    .endif
    umull   r12, r10, r4, r1
    column  r12,  r9, r5, r0
    spill   \first + 1, r12
    umull   r12, r11, r4, r2
    column  r12,  r9, r5, r1,  r10, r8, r0
    spill   \first + 2, r12
    umull   r12, r6, r4, r3
    column  r12,  r9, r5, r2,  r10, r8, r1,  r11, r7, r0
    spill   \first + 3, r12
    column  r9,   r10, r5, r3,  r11, r8, r2,  r6, r7, r1
    column  r10,  r11, r8, r3,  r6, r7, r2
    column  r11,  r6, r7, r3
.endm

/* Adds `limb` and `factor` (a0, a1, a2, a3) to the running sum, and shifts its lowest limb out into `limb`.
 * Cycles: 4
 */
.macro row limb, factor, a0, a1, a2, a3
    umaal   \limb, r9, \a0, \factor
    umaal   r9, r10, \a1, \factor
    umaal   r10, r11, \a2, \factor
    umaal   r11, r6, \a3, \factor
.endm

/* X = a b, below 2^255 + 2^230.
 * Inputs: a at its place, its high half in (r4, r5, r8, r7); b's low half in r0-r3, its high half at b
 * Clobbers: r8-r12, lr
 * Cycles: 127
 *
 * The four products of halves go in an order in which each shares a half with the one before.
 */
.macro finish_product a, b
    /* High a, low b: limbs 4-11. Limb 4 waits in lr. */
    block   4, lr
    spill   8, r9, r10, r11, r6

    /* Low a, low b: limbs 0-3, and the running sum. */
    reach   \a, r7
    get     \a, r7, 0, r4, r5, r8, r7
    block   0, r12

    /* Low a, high b: takes in limbs 4-7 and completes them. Limb 7 stays in lr. */
    reach   \b, r12
    unspill 5, r3
    get     \b, r12, 4, r0, r1, r2, r12
    row     lr, r0, r4, r5, r8, r7
    row     r3, r1, r4, r5, r8, r7
    spill   4, lr, r3
    unspill 6, r3, lr
    row     r3, r2, r4, r5, r8, r7
    row     lr, r12, r4, r5, r8, r7
    spill   6, r3

    /* High a, high b: takes in limbs 8-11 and completes them. The running sum ends as limbs 12-15. */
    reach   \a, r8
    unspill 8, r3, r4
    get     \a, r8, 4, r7, r5, r8
    row     r3, r7, r0, r1, r2, r12
    row     r4, r5, r0, r1, r2, r12
    reach   \a, r7
    unspill 10, r5
    get     \a, r7, 7, r7
    row     r5, r8, r0, r1, r2, r12
    unspill 11, r8
    row     r8, r7, r0, r1, r2, r12
    reduce  r6
.endm

/* X = a b, below 2^255 + 2^230, for two places. A place behind a pointer costs less as b.
 * Clobbers: r8-r12, lr
 * Cycles: 136
 */
.macro multiply a, b
    reach   \b, r3
    reach   \a, r7
    get     \b, r3, 0, r0, r1, r2, r3
    get     \a, r7, 4, r4, r5, r8, r7
    finish_product \a, \b
.endm

/* X = X a, below 2^255 + 2^230.
 * Clobbers: r8-r12, lr, and the high half of `spare`, a place in the frame
 * Cycles: 136
 */
.macro multiply_by a, spare
    put     \spare, sp, 4, r4, r5, r6, r7
    reach   \a, r7
    get     \a, r7, 4, r4, r5, r8, r7
    finish_product \a, \spare
.endm

/* Doubles the limb `below` with the carry flag, and sets `spare` to the limb above it if a bit left, or to 0.
 * Cycles: 2
 */
.macro double below, above, spare, add=adcs.w
    and.w   \spare, \above, \below, asr #31
    \add    \below, \below, \below
.endm

/* Sums a column of a square's low half in lr, and spills it as limb `index` unless that is 7.
 * Cycles: 1 for each product, 1 to clear lr and 1 to spill
 */
.macro low_column index, products:vararg
    mov.w   lr, #0
    column  lr, \products
    .if \index < 7
    spill   \index, lr
    .endif
.endm

/* X = X^2, below 2^255 + 2^230, in 36 products.
 * Clobbers: r8-r12, lr
 * Cycles: 91
 *
 * The square is the sum of x[i] (x[i] 2^(32 i) + 2 (x mod 2^(32 i))) 2^(32 i), taken a column at a time.
 * Limb i is last needed as it is in column 2 i, and is then doubled in place; the carry flag runs from one
 * doubling to the next. The bit that leaves limb i - 1 is worth one more x[i] in column 2 i.
 */
.macro square
    umull   lr, r8, r0, r0
    spill   0, lr
    double  r0, r1, r9, adds.w
    low_column 1,  r8, r1, r0
    low_column 2,  r8, r2, r0,  r9, r1, r1
    double  r1, r2, r10
    low_column 3,  r8, r3, r0,  r9, r2, r1
    low_column 4,  r8, r4, r0,  r9, r3, r1,  r10, r2, r2
    double  r2, r3, r11
    low_column 5,  r8, r5, r0,  r9, r4, r1,  r10, r3, r2
    low_column 6,  r8, r6, r0,  r9, r5, r1,  r10, r4, r2,  r11, r3, r3
    double  r3, r4, r12
    low_column 7,  r8, r7, r0,  r9, r6, r1,  r10, r5, r2,  r11, r4, r3

    /* Limbs 8-15 stay in registers, and move to where `reduce` wants them as those fall free. */
    column  r12,  r8, r7, r1,  r9, r6, r2,  r10, r5, r3,  r11, r4, r4
    double  r4, r5, r0
    column  r11,  r8, r7, r2,  r9, r6, r3,  r10, r5, r4
    column  r0,   r8, r7, r3,  r9, r6, r4,  r10, r5, r5
    mov.w   r3, r12
    column  r8,   r9, r7, r4
    mov.w   r4, r11
    double  r5, r6, r11
    column  r8,   r10, r6, r5
    column  r9,   r10, r7, r5,  r11, r6, r6
    mov.w   r5, r0
    double  r6, r7, r1
    column  r10,  r11, r7, r6
    column  r11,  r1, r7, r7
    reduce  r1
.endm
