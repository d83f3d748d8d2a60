/* Opens and closes an assembly routine. Each has its own section, so the linker drops those not called. */
#ifndef ROUTINE_INC
#define ROUTINE_INC

    .syntax unified
    .thumb

.macro routine name
    .section .text.\name, "ax", %progbits
    .balign 4
    .global \name
    .type \name, %function
\name:
.endm

.macro end_routine name
    .size \name, . - \name
.endm

#endif
