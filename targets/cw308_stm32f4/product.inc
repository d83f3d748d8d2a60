/* What multiplication and squaring share: their stack frame, and the reduction that ends them.
 *
 * Both rest on UMAAL lo, hi, a, b, which sets hi:lo = a b + lo + hi in one cycle and cannot overflow.
 */
#include "../common/cortex_m/routine.inc"

/* The frame: limbs of the product, then four pushed registers, r0 first and lr last. */
    .equ LIMBS, 48
    .equ RESULT, LIMBS
    .equ SAVED_1, LIMBS + 4
    .equ SAVED_2, LIMBS + 8

#define IMMEDIATE #
#define LIMB(i) [sp, IMMEDIATE 4 * (i)]

/* Stores low + 38 high, and returns. Limbs 0-6 are in the frame, limb 7 in w7, limbs 8-15 in h0-h7.
 *
 * The top limb goes first, and all of it from bit 255 up comes back, times 19, as the first carry. One pass
 * is then enough: the top limb has 31 bits when the last carry reaches it. Folding at bit 255 also keeps a
 * product's parity from following its operands', as it would modulo the even number 2^256 - 38.
 */
.macro reduce_and_return w7, h0, h1, h2, h3, h4, h5, h6, h7, k38, carry, t0, t1, t2
    movs    \k38, #38
    movs    \carry, #0
    umlal   \w7, \carry, \h7, \k38
    and     \t0, \k38, \w7, asr #31
    bic     \h7, \w7, #1 << 31
    lsrs    \t0, \t0, #1
    mla     \carry, \carry, \k38, \t0

    ldr     \t0, LIMB(0)
    ldr     \t1, LIMB(1)
    ldr     \t2, LIMB(2)
    ldr     \w7, LIMB(3)
    umaal   \t0, \carry, \h0, \k38
    umaal   \t1, \carry, \h1, \k38
    umaal   \t2, \carry, \h2, \k38
    umaal   \w7, \carry, \h3, \k38
    ldr.w   \h3, [sp, #RESULT]
    ldr.w   \h0, LIMB(4)
    ldr.w   \h1, LIMB(5)
    ldr.w   \h2, LIMB(6)
    umaal   \h0, \carry, \h4, \k38
    umaal   \h1, \carry, \h5, \k38
    umaal   \h2, \carry, \h6, \k38
    add     \h7, \carry

    .set offset, 0
    .irp limb, \t0, \t1, \t2, \w7, \h0, \h1, \h2, \h7
    str     \limb, [\h3, #offset]
    .set offset, offset + 4
    .endr
    add     sp, #LIMBS + 12
    pop     {pc}
.endm
