/* The entry of our generator on Arm, which the build names ENTRY. GCC lets a caller keep values in any
 * register that it knows the callee leaves alone, so this saves all but the result's.
 *
 * An instruction shows in the samples of the cycles around it: under the fitted model, from one before it to
 * 24 after. The idle cycles at both ends keep the generator out of its caller's samples. */
    .syntax unified
    .thumb
    .section .text.ladderlab_hook,"ax",%progbits
    .global ENTRY
    .type ENTRY,%function
ENTRY:
    nop
    nop
    push {r1-r5, lr}
    mov r4, r12
#ifdef BUFFER_ON_STACK
    ldr r5, [sp, #24]
    push {r5, r6}
    bl ladderlab_generator
    add sp, #8
#else
    bl ladderlab_generator
#endif
    mov r12, r4
    ldr r1, [sp, #20]
    mov lr, r1
    pop {r1-r5}
    /* The buses must not hand the caller's own registers on to its next load or store. */
    str r0, [sp]
    pop {r0}
    .rept 24
    nop
    .endr
    bx lr
    .size ENTRY, . - ENTRY
