/* The wide multiplications that the compiler calls. Both take constant time, and both are weak. */
#include "routine.inc"

/* Multiplies the `length` bytes from register `a` up by those from `b`, in place, keeping the low half.
 * Working from the top down frees each byte of a just as the product needs its place. */
.macro multiply_in_place length, a, b
    clr r27
    .set i, \length - 1
    .rept \length
        mov r26, \a + i
        mul r26, \b
        mov \a + i, r0
        .set j, 1
        .rept \length - 1 - i
            mov r30, r1
            mul r26, \b + j
            add r0, r30
            adc r1, r27
            add \a + i + j, r0
            adc r1, r27
            .set j, j + 1
        .endr
        .set i, i - 1
    .endr
    clr r1
    ret
.endm

routine __mulsi3, .weak
    multiply_in_place 4, 22, 18
end_routine __mulsi3

routine __muldi3, .weak
    multiply_in_place 8, 18, 10
end_routine __muldi3
