/* A ladder step after its swap: `double_and_add` of variants/ladder.c, with its names, in one routine.
 *
 * Each line expands in place, and hands its result to the next in X, which is r0-r7 (see operands.inc).
 * The two built-in `difference` parts are written out here. Any other is called, as the C ladder calls it.
 */
#include "field_step.h"
#include "operands.inc"
#include "products.inc"
#include "sums.inc"

/* The ladder's state. Neither scratch element is needed across a call of the `difference` part. */
    .equ X2, POINTER_0 + AT_DOUBLED
    .equ Z2, X2 + ELEMENT
    .equ X3, POINTER_0 + AT_ADDED
    .equ Z3, X3 + ELEMENT
    .equ AA, POINTER_0 + AT_SCRATCH
    .equ B, AA + ELEMENT
    .equ U, POINTER_0 + AT_U
    .equ DIFFERENCE_X, POINTER_0 + AT_DIFFERENCE
    .equ DIFFERENCE_Z, DIFFERENCE_X + ELEMENT

/* The frame. A value that shares a place takes it from one that is no longer needed. */
    .equ A, COMMON_FRAME
    .equ BB, A + ELEMENT
    .equ C, BB + ELEMENT
    .equ PLUS, C
    .equ F, C
    .equ DA, C + ELEMENT
    .equ SPARE, DA
    .equ FRAME, DA + ELEMENT

/* void field_step(ladder *l)
 * Clobbers: r0-r12, lr
 * Cycles: 1430 (m4)
 *
 * That is with the affine difference. The projective one takes 142 more.
 */
routine field_step
    enter   FRAME, r0

    sum_and_difference A, X2            /* a = x2 + z2, and X = b = x2 - z2 */
    store   B
    square
    store   BB
    sum_and_difference C, X3            /* c = x3 + z3, and X = d = x3 - z3 */
    multiply_by A, SPARE
    store   DA
    multiply C, B                       /* X = cb */
    store_sum PLUS, 1, DA
    subtract DA                         /* X = cb - da, whose square is that of da - cb */

    square
#if defined(LADDER_DIFFERENCE_AFFINE)
    multiply_by U, SPARE
#elif defined(LADDER_DIFFERENCE_PROJECTIVE)
    multiply_by DIFFERENCE_X, SPARE
#endif
    store   Z3
    load    PLUS
    square
#if defined(LADDER_DIFFERENCE_PROJECTIVE)
    multiply_by DIFFERENCE_Z, SPARE
#endif
    store   X3
#if !defined(LADDER_DIFFERENCE_AFFINE) && !defined(LADDER_DIFFERENCE_PROJECTIVE)
    reach   POINTER_0, r0
    bl      ladder_difference
#endif

    load    A
    square
    store   AA
    subtract BB                         /* X = e = aa - bb */
    store_sum F, 121666, BB             /* f = 121666 e + bb */
    multiply_by F, SPARE
    store   Z2
    multiply BB, AA
    store   X2

    /* A fault that skips the call of this routine leaves two valid points, so only this count shows it. */
    reach   POINTER_0, lr
    ldrh.w  r8, [lr, #AT_STEPS_DONE]
    add.w   r8, r8, #1
    strh.w  r8, [lr, #AT_STEPS_DONE]
    leave   FRAME
end_routine field_step
