/* signed_swap.h on the Cortex-M4. An element is held in r4-r11.
 *
 * A factor +-rho would show its sign in twenty bits, so it exists only as c - m, for a random mask m.
 * Since -a = ~a - 37 modulo p, (c - m) a = c a + m ~a - 37 m, in which no value is negative.
 */
#include "../common/cortex_m/routine.inc"
#include "signed_factor.inc"

/* The frame holds the scaled sum, c - 1 and m for each share, and then the pointers that were pushed. */
#define SUM 0
#define FIRST 32
#define SECOND 40
#define POINTERS 48

/* r4-r11 = p + q or p - q in the coordinate at `offset`, with the carry flag as bit 256.
 * Clobbers: r0-r3, r12, lr
 * Cost: 30 cycles, and 2 more for z
 */
.macro combine offset, first, next
    ldrd    r0, r1, [sp, #POINTERS]
    .if \offset
    adds    r0, #\offset
    adds    r1, #\offset
    .endif
    ldm     r0, {r4-r11}
    ldm     r1!, {r2, r3, r12, lr}
    \first  r4, r4, r2
    \next   r5, r5, r3
    \next   r6, r6, r12
    \next   r7, r7, lr
    ldm     r1, {r2, r3, r12, lr}
    \next   r8, r8, r2
    \next   r9, r9, r3
    \next   r10, r10, r12
    \next   r11, r11, lr
.endm

/* r4-r11 = (c - m) (r4-r11 + 2^256 r3) - less, for r3 from -1 to 1 and the factor at `factor` in the frame.
 *
 * The top limb goes first, and what it has above bit 254 becomes the first carry. The carries stay near
 * m, below 2^31, so the top limb has room for the last. UMAAL adds the limb that it overwrites, which is
 * why the frame holds c - 1.
 *
 * Clobbers: r0-r3, r12
 * Cost: 38 cycles, and 1 more with `less`
 */
.macro scale factor, less=0
    ldrd    r0, r1, [sp, #\factor]
    mvn     r12, r11
    /* In another order, the high word would pass through a small multiple of c - m. */
    mla     r2, r3, r0, r3
    umlal   r11, r2, r11, r0
    mls     r2, r3, r1, r2
    umlal   r11, r2, r12, r1
    adds    r11, r11, r11
    adcs    r2, r2, r2
    movs    r3, #19
    muls    r2, r3, r2
    movs    r3, #37
    mls     r2, r3, r1, r2
    .if \less
    subs    r2, #\less
    .endif
    movs    r3, #0
    .irp limb, r4, r5, r6, r7, r8, r9, r10
    mvn     r12, \limb
    umaal   \limb, r2, \limb, r0
    umaal   \limb, r3, r12, r1
    .endr
    add     r11, r2, r11, lsr #1
    add     r11, r3
.endm

/* top += r12, less what lies above bit 30 of the sum; carry = 19 times that.
 * Inputs: r1 is 19.
 * Cost: 5 cycles
 */
.macro add_top top, carry
    adds    \top, \top, r12
    rrx     \carry, \top
    lsrs    \carry, \carry, #30
    muls    \carry, r1, \carry
    bic     \top, \top, #1 << 31
.endm

/* With a - 37 in the frame and b in r4-r11, stores p = a + b and q = a - b = (a - 37) + ~b at `offset`.
 * UMAAL by 1 gives each of the two a carry of its own.
 * Clobbers: r0-r12, lr
 * Cost: 77 cycles, and 1 more for z
 */
.macro recombine offset
    ldr     r0, [sp, #POINTERS + 4]
    ldr     r12, [sp, #SUM + 28]
    movs    r1, #19
    mvn     lr, r11
    add_top lr, r3
    add_top r11, r2
    str     lr, [sp, #SUM + 28]
    adds    r2, #37
    movs    r1, #1
    .set    at, 0
    .irp limb, r4, r5, r6, r7, r8, r9, r10
    ldr     r12, [sp, #SUM + at]
    mvn     lr, \limb
    umaal   lr, r3, r12, r1
    umaal   \limb, r2, r12, r1
    str     lr, [r0, #\offset + at]
    .set    at, at + 4
    .endr
    ldr     r1, [sp, #POINTERS]
    ldr     r12, [sp, #SUM + 28]
    .if \offset
    adds    r1, #\offset
    .endif
    add     r3, r12
    add     r11, r2
    str     r3, [r0, #\offset + 28]
    stm     r1, {r4-r11}
.endm

/* void point_swap_signed(point *p, point *q, share_word *first, share_word *second)
 * Clobbers: r0-r3, r12
 * Cycles: 534 (m4)
 */
routine point_swap_signed
    push    {r0, r1, r4-r11, lr}
    sub     sp, #POINTERS
    ldrh    r4, [r0, #16]
    make_rho r4
    make_factor r2, 0, FIRST
    make_factor r3, 32, SECOND

    .irp offset, 0, 32
    combine \offset, adds, adcs
    mov     r3, #0
    adc     r3, r3, #0
    scale   FIRST, 37
    stm     sp, {r4-r11}
    combine \offset, subs, sbcs
    sbcs    r3, r3, r3
    scale   SECOND
    recombine \offset
    .endr

    add     sp, #POINTERS + 8
    pop     {r4-r11, pc}
end_routine point_swap_signed
