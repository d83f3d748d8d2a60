/* From reset to main(). Interrupts are never enabled, so the reset vector is the only one. */

#define WDTCTL 0x015C
#define WATCHDOG_HOLD 0x5A80

    .section .reset,"a",@progbits
    .word _start

    .section .text._start,"ax",@progbits
    .global _start
    .type _start,@function
_start:
    mov #__stack_top, sp
    mov #WATCHDOG_HOLD, &WDTCTL

    mov #__data_load, r12
    mov #__data_start, r13
    jmp 2f
1:  mov @r12+, r14
    mov r14, 0(r13)
    incd r13
2:  cmp #__data_end, r13
    jlo 1b

    mov #__bss_start, r13
    jmp 2f
1:  clr 0(r13)
    incd r13
2:  cmp #__bss_end, r13
    jlo 1b

    call #main
1:  jmp 1b
    .size _start, . - _start
