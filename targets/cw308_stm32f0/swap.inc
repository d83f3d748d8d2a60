/* The conditional swap on the Cortex-M0: the usual masked exclusive-or, constant in time but not in power. */
#include "../common/cortex_m/routine.inc"

.macro swap_limbs p, q
    movs    r3, \p
    eors    r3, \q
    ands    r3, r2
    eors    \p, r3
    eors    \q, r3
.endm

/* Swaps `words` words at r0 and r1 if bit 0 of r2 is set, and returns.
 * Clobbers: r0-r7
 * Cycles: 11 (m0), 24 more for each pair of words, and 13 for a last single one
 */
.macro swap_and_return words
    lsls    r2, r2, #31
    asrs    r2, r2, #31
    .rept \words / 2
    ldm     r0!, {r4, r5}
    ldm     r1!, {r6, r7}
    swap_limbs r4, r6
    swap_limbs r5, r7
    subs    r0, #8
    subs    r1, #8
    stm     r0!, {r4, r5}
    stm     r1!, {r6, r7}
    .endr
    .if \words % 2
    ldr     r4, [r0]
    ldr     r6, [r1]
    swap_limbs r4, r6
    str     r4, [r0]
    str     r6, [r1]
    .endif

    /* Whatever stayed in a register would leak when the next operation overwrote it. */
    .irp reg, r2, r3, r4, r5, r6, r7
    movs    \reg, #0
    .endr
    bx      lr
.endm
