/* The two inner routines of gcd.h, for p = 2^255 - 19. */
#define WIDE_BYTES 33
#include "divsteps.inc"

/* Picks the multiple of p = 2^255 - 19, and adds its lower part. 27 is 1 / 19 modulo 256. */
.macro clear_lowest multiple, s0, s1, s2
    ldi constant, 27
    mul \s0, constant
    mov \multiple, r0
    ldi constant, 19
    mul \multiple, constant
    sub \s1, r1
    sbc \s2, zero
    shift_down \s0, \s1, \s2
.endm

begin_transform
    column fmulsu, 0
    clear_lowest first_multiple, FIRST
    clear_lowest second_multiple, SECOND
    ldi counter, 30
1:  column fmulsu, 1
    store_column
    dec counter
    brne 1b
    column fmulsu, 1
    ldi constant, 128
    accumulate mul, first_multiple, constant, FIRST
    accumulate mul, second_multiple, constant, SECOND
    store_column
    column fmuls, 1
end_transform
