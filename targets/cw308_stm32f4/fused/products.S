/* The products of field.h, for the parts of a variant and for all that lies outside the ladder step. */
#include "operands.inc"
#include "products.inc"

/* void fe_mul(fe *r, const fe *a, const fe *b)
 * Clobbers: r0-r12, lr
 * Cycles: 164 (m4)
 */
routine fe_mul
    enter   COMMON_FRAME, r0, r1, r2
    get     POINTER_1, r1, 4, r4, r5, r8, r7
    get     POINTER_2, r2, 3, r3
    get     POINTER_2, r2, 0, r0, r1, r2
    finish_product POINTER_1, POINTER_2
    store   POINTER_0
    leave   COMMON_FRAME
end_routine fe_mul

/* void fe_sqr(fe *r, const fe *a)
 * Clobbers: r0-r12, lr
 * Cycles: 121 (m4)
 */
routine fe_sqr
    enter   COMMON_FRAME, r0
    ldm.w   r1, {X}
    square
    store   POINTER_0
    leave   COMMON_FRAME
end_routine fe_sqr
