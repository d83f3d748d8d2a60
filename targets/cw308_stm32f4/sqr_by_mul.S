/* Squaring without a routine of its own. */
#include "../common/cortex_m/routine.inc"

/* void fe_sqr(fe *r, const fe *a)
 * Clobbers: r0-r12, lr
 * Cycles: 188 (m4)
 */
routine fe_sqr
    mov     r2, r1
    b       fe_mul
end_routine fe_sqr
