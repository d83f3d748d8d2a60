/* signed_factor of signed_swap.h on the Cortex-M4. */
#include "../common/cortex_m/routine.inc"
#include "signed_factor.inc"

/* factor_pair signed_factor(fe *noise, share_word *word, unsigned middle)
 * Clobbers: r0-r3
 * Cycles: 56 (m4)
 */
routine signed_factor
    push    {r2-r11, lr}                /* The first two make room for c - 1 and m. */
    make_rho r2
    mov     r2, r1
    mov     r1, r0
    make_factor r2, 0, 0
    pop     {r0, r1, r4-r11, lr}
    adds    r0, #1
    bx      lr
end_routine signed_factor
