/* From reset to main(). Interrupts stay off, so there are no other vectors. */
#define RAMPZ 0x3B
#define SPL 0x3D
#define SPH 0x3E
#define SREG 0x3F

    .section .reset,"ax",@progbits
    .global reset
    .type reset,@function
reset:
    clr r1
    out SREG, r1
    ldi r28, lo8(__stack_top - 1)
    ldi r29, hi8(__stack_top - 1)
    out SPL, r28
    out SPH, r29

/* Compilers refer to these two names wherever a file has data. They are weak because libgcc has them too. */
    .weak __do_copy_data, __do_clear_bss
__do_copy_data:
    ldi r26, lo8(__data_start)
    ldi r27, hi8(__data_start)
    ldi r30, lo8(__data_load)
    ldi r31, hi8(__data_load)
    ldi r24, hh8(__data_load)
    out RAMPZ, r24
    ldi r25, hi8(__data_end)
    rjmp 2f
1:  elpm r0, Z+
    st X+, r0
2:  cpi r26, lo8(__data_end)
    cpc r27, r25
    brne 1b
    out RAMPZ, r1

__do_clear_bss:
    ldi r25, hi8(__bss_end)
    rjmp 2f
1:  st X+, r1
2:  cpi r26, lo8(__bss_end)
    cpc r27, r25
    brne 1b

    call main
1:  rjmp 1b
    .size reset, . - reset
