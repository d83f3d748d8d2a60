/* The helpers that clang calls for C's `*`, `/`, `%` and long shifts. The field arithmetic needs none.
 *
 * Products take constant time and use only the 16-bit multiplier. Shifts loop over their count, and
 * divisions branch on their operands. There is no 64-bit division.
 */

#define MPY 0x04C0
#define MAC 0x04C4
#define OP2 0x04C8
#define RESLO 0x04CA
#define RESHI 0x04CC
#define SUMEXT 0x04CE

.macro helper name
    .section .text.\name,"ax",@progbits
    .weak \name
    .type \name,@function
\name:
.endm

.macro finish name
    ret
    .size \name, . - \name
.endm

.macro product mode, x, y
    mov \x, &\mode
    mov \y, &OP2
.endm

/* r12 = r12 r13 */
helper __mspabi_mpyi_hw
    product MPY, r12, r13
    mov &RESLO, r12
finish __mspabi_mpyi_hw

/* r13:r12 = r13:r12 times r15:r14 */
helper __mspabi_mpyl_hw32
    product MPY, r12, r15
    product MAC, r13, r14
    mov &RESLO, r13
    product MPY, r12, r14
    mov &RESLO, r12
    add &RESHI, r13
finish __mspabi_mpyl_hw32

/* r15:r12 = r15:r12 times the four words above the return address, from the top column down */
helper __mspabi_mpyll_hw32
    product MPY, r15, 2(sp)
    product MAC, r14, 4(sp)
    product MAC, r13, 6(sp)
    product MAC, r12, 8(sp)
    mov &RESLO, r15
    product MPY, r14, 2(sp)
    product MAC, r13, 4(sp)
    product MAC, r12, 6(sp)
    mov &RESLO, r14
    add &RESHI, r15
    product MPY, r13, 2(sp)
    product MAC, r12, 4(sp)
    mov &RESLO, r13
    add &RESHI, r14
    addc &SUMEXT, r15
    product MPY, r12, 2(sp)
    mov &RESLO, r12
    add &RESHI, r13
    adc r14
    adc r15
finish __mspabi_mpyll_hw32

/* r13:r12 shifted by r14 */
.macro shift name, first, second, third=
helper \name
    jmp 2f
1:  \first
    \second
    \third
2:  dec r14
    jge 1b
finish \name
.endm

shift __mspabi_slll, "rla r12", "rlc r13"
shift __mspabi_sral, "rra r13", "rrc r12"
shift __mspabi_srll, "clrc", "rrc r13", "rrc r12"

/* Divides r13:r12 by r15:r14, leaving the quotient in r13:r12 and the remainder in r15:r14. Keeps r11. */
helper __mspabi_divul
    push r10
    push r9
    push r8
    mov r14, r8
    mov r15, r9
    clr r14
    clr r15
    mov #32, r10
1:  rla r12
    rlc r13
    rlc r14
    rlc r15
    cmp r9, r15
    jne 2f
    cmp r8, r14
2:  jlo 3f
    sub r8, r14
    subc r9, r15
    inc r12
3:  dec r10
    jnz 1b
    pop r8
    pop r9
    pop r10
finish __mspabi_divul

.macro negate_if mask, low, high
    bit #\mask, r11
    jz 1f
    inv \low
    inv \high
    inc \low
    adc \high
1:
.endm

/* The same with signs. Bit 0 of r11 is the dividend's, bit 1 the divisor's and bit 2 the quotient's. */
helper __mspabi_divli
    clr r11
    tst r13
    jge 1f
    xor #5, r11
1:  tst r15
    jge 1f
    xor #6, r11
1:  negate_if 1, r12, r13
    negate_if 2, r14, r15
    call #__mspabi_divul
    negate_if 4, r12, r13
    negate_if 1, r14, r15
finish __mspabi_divli

helper __mspabi_divu
    mov r13, r14
    clr r13
    clr r15
    call #__mspabi_divul
finish __mspabi_divu

.macro sign_extend low, high
    bit #0x8000, \low
    subc \high, \high
    inv \high
.endm

helper __mspabi_divi
    mov r13, r14
    sign_extend r12, r13
    sign_extend r14, r15
    call #__mspabi_divli
finish __mspabi_divi

.macro remainder name, division
helper \name
    call #\division
    mov r14, r12
    mov r15, r13
finish \name
.endm

remainder __mspabi_remu, __mspabi_divu
remainder __mspabi_remi, __mspabi_divi
remainder __mspabi_remul, __mspabi_divul
remainder __mspabi_remli, __mspabi_divli
