/* How the signed swap of every curve takes a factor from a share, on the Cortex-M0. */

/* Rotates a share word n, and sets r1 to c and r4 to m. ../common/signed_swap.c explains the method.
 * Inputs: r0 + 4 points to five random words, r1 to n, and r2 is `middle`.
 * Clobbers: r2, r3, r5-r7
 * Cost: 41 cycles
 */
.macro make_factor
    lsls    r2, r2, #21
    lsrs    r2, r2, #21
    movs    r3, #0x80
    lsls    r3, r3, #4
    adds    r3, #1
    orrs    r2, r3                      /* rho */

    /* The loads, copies and stores around each use of n put random words on the buses. */
    movs    r3, #32
    ldr     r4, [r0, #4]
    ldr     r5, [r0, #8]                /* x */
    ldr     r4, [r1]                    /* n */
    ldr     r6, [r0, #12]
    ldr     r7, [r0, #20]
    eors    r7, r6                      /* y */
    rors    r4, r3                      /* A rotation by 32 only copies the top bit to the carry. */
    movs    r6, r5
    adcs    r4, r4
    adcs    r6, r7                      /* u */
    str     r5, [r0, #8]
    str     r4, [r1]
    str     r5, [r0, #8]
    ldr     r4, [r0, #16]

    lsrs    r4, r4, #17
    lsls    r3, r3, #9
    adds    r4, r3                      /* m */
    lsls    r1, r2, #1
    muls    r5, r1
    muls    r7, r1
    muls    r6, r1
    subs    r1, r4, r5
    subs    r1, r1, r2
    subs    r1, r1, r7
    adds    r1, r6                      /* c */
.endm
