/* 64-bit divisions, whose operands or results lie in registers that C cannot name. Each puts its operands
 * on the stack for arithmetic.c, which leaves the quotient and the remainder in their place. */
#if defined(__arm__)
    .syntax unified
    .thumb

.macro division name, routine
    .section .text.\name,"ax",%progbits
    .weak \name
    .type \name,%function
\name:
    push {r0-r4, lr}
    mov r0, sp
    bl \routine
    pop {r0-r4, pc}
    .size \name, . - \name
.endm

division __aeabi_uldivmod, ladderlab_divide_unsigned
division __aeabi_ldivmod, ladderlab_divide_signed

#elif defined(__MSP430__)
/* The dividend is in r8-r11 and the divisor in r12-r15. `result` is an offset into the pair. */
.macro division name, routine, result
    .section .text.\name,"ax",@progbits
    .weak \name
    .type \name,@function
\name:
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8
    push \register
    .endr
    mov r1, r12
    call #\routine
    mov \result(r1), r12
    mov \result+2(r1), r13
    mov \result+4(r1), r14
    mov \result+6(r1), r15
    add #16, r1
    ret
    .size \name, . - \name
.endm

division __mspabi_divull, ladderlab_divide_unsigned, 0
division __mspabi_remull, ladderlab_divide_unsigned, 8
division __mspabi_divlli, ladderlab_divide_signed, 0
division __mspabi_remlli, ladderlab_divide_signed, 8
#endif
