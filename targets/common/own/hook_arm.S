/* Where the generator of an --elf image jumps to. GCC lets a caller keep values in any register that it
 * knows the callee leaves alone, so this saves all but the result's. */
    .syntax unified
    .thumb
    .section .text.ladderlab_hook,"ax",%progbits
    .global ladderlab_hook
    .type ladderlab_hook,%function
ladderlab_hook:
    push {r1-r5, lr}
    mov r4, r12
    bl ladderlab_generator
    mov r12, r4
    pop {r1-r5, pc}
    .size ladderlab_hook, . - ladderlab_hook
