/* Brackets a routine, in a section of its own that the linker drops if nothing uses it. */
.macro routine name, binding=.global
    .section .text.\name,"ax",@progbits
    \binding \name
    .type \name,@function
\name:
.endm

.macro end_routine name
    .size \name, . - \name
.endm
