/* signed_factor of signed_swap.h on the Cortex-M0. */
#include "../common/cortex_m/routine.inc"
#include "signed_factor.inc"

/* factor_pair signed_factor(fe *noise, share_word *word, unsigned middle)
 * Clobbers: r0-r3
 * Cycles: 59 (m0), 58 (m0+)
 */
routine signed_factor
    push    {r4-r7, lr}
    subs    r0, #4                      /* The shortest element has just five words. */
    make_factor
    movs    r0, r1
    movs    r1, r4
    pop     {r4-r7, pc}
end_routine signed_factor
