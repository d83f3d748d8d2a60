/* The 64-bit shifts that the compiler calls: r18 to r25, by r16. Their time depends on the distance alone. */
#include "routine.inc"

/* The registers are listed from the end at which bits enter. `fill` is 0x80 to copy the sign, else 0. */
.macro shift fill, rotate, x0, x1, x2, x3, x4, x5, x6, x7
    ldi r27, \fill
    and r27, \x0
    lsl r27
    sbc r27, r27
    mov r26, r16
    rjmp 2f
1:  mov \x7, \x6
    mov \x6, \x5
    mov \x5, \x4
    mov \x4, \x3
    mov \x3, \x2
    mov \x2, \x1
    mov \x1, \x0
    mov \x0, r27
2:  subi r26, 8
    brsh 1b
    subi r26, -8
    rjmp 2f
1:  cp r1, r27
    .irp byte, \x0, \x1, \x2, \x3, \x4, \x5, \x6, \x7
    \rotate \byte
    .endr
2:  dec r26
    brpl 1b
    ret
.endm

routine __ashldi3, .weak
    shift 0, rol, r18, r19, r20, r21, r22, r23, r24, r25
end_routine __ashldi3

routine __lshrdi3, .weak
    shift 0, ror, r25, r24, r23, r22, r21, r20, r19, r18
end_routine __lshrdi3

routine __ashrdi3, .weak
    shift 0x80, ror, r25, r24, r23, r22, r21, r20, r19, r18
end_routine __ashrdi3
