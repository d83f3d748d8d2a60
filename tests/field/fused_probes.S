/* Each macro of the fused field as a function of the standard convention.
 *
 * Its argument points to four elements: X, P, Q and OUT. The last three are copied to the frame and back.
 */
#include "fused/operands.inc"
#include "fused/products.inc"
#include "fused/sums.inc"

    .equ P, COMMON_FRAME
    .equ Q, P + ELEMENT
    .equ OUT, Q + ELEMENT
    .equ SPARE, OUT + ELEMENT
    .equ FRAME, SPARE + ELEMENT

.macro probe name, statement:vararg
routine probe_\name
    push.w  {r4-r11}
    sub.w   sp, sp, #FRAME
    str.w   lr, [sp, #RETURN]
    str.w   r0, [sp]
    .irp index, 0, 1, 2
    load    POINTER_0 + ELEMENT * (1 + \index)
    store   P + ELEMENT * \index
    .endr
    load    POINTER_0
    nop.w                               /* The statement's first load overlaps with none before it. */
    \statement
    nop.w
    store   POINTER_0
    .irp index, 0, 1, 2
    load    P + ELEMENT * \index
    store   POINTER_0 + ELEMENT * (1 + \index)
    .endr
    ldr.w   lr, [sp, #RETURN]
    add.w   sp, sp, #FRAME
    pop.w   {r4-r11}
    bx      lr
end_routine probe_\name
.endm

    probe nothing
    probe multiply, multiply P, Q
    probe multiply_by, multiply_by Q, SPARE
    probe square, square
    probe subtract, subtract Q
    probe store_sum, store_sum OUT, 1, Q
    probe store_sum_a24, store_sum OUT, 121666, Q
    probe sum_and_difference, sum_and_difference OUT, P
