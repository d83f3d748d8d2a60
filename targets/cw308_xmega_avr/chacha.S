/* The ChaCha20 block. Rotations by whole bytes are only a renaming of registers. */
#include "routine.inc"

#define A r18, r19, r20, r21
#define B r22, r23, r24, r25
#define C r12, r13, r14, r15
#define D r16, r17, r26, r27
/* B and D after rotations to the left by so many bits. */
#define B8 r25, r22, r23, r24
#define B16 r24, r25, r22, r23
#define D16 r26, r27, r16, r17
#define D24 r17, r26, r27, r16

.macro each first, rest, x0, x1, x2, x3, y0, y1, y2, y3
    \first \x0, \y0
    \rest \x1, \y1
    \rest \x2, \y2
    \rest \x3, \y3
.endm

.macro rotate_left x0, x1, x2, x3
    each add, adc, \x0, \x1, \x2, \x3, \x0, \x1, \x2, \x3
    adc \x0, r1
.endm

.macro rotate_right x0, x1, x2, x3
    bst \x0, 0
    .irp byte, \x3, \x2, \x1, \x0
    ror \byte
    .endr
    bld \x3, 7
.endm

.macro load_word index, x0, x1, x2, x3
    ldd \x0, Z+4*\index
    ldd \x1, Z+4*\index+1
    ldd \x2, Z+4*\index+2
    ldd \x3, Z+4*\index+3
.endm

.macro store_word index, x0, x1, x2, x3
    std Z+4*\index, \x0
    std Z+4*\index+1, \x1
    std Z+4*\index+2, \x2
    std Z+4*\index+3, \x3
.endm

.macro quarter_round a, b, c, d
    load_word \a, A
    load_word \b, B
    load_word \c, C
    load_word \d, D
    each add, adc, A, B
    each eor, eor, D, A
    each add, adc, C, D16
    each eor, eor, B, C
    .rept 4
    rotate_left B8
    .endr
    each add, adc, A, B8
    each eor, eor, D16, A
    each add, adc, C, D24
    each eor, eor, B8, C
    rotate_right B16
    store_word \a, A
    store_word \b, B16
    store_word \c, C
    store_word \d, D24
.endm

/* void chacha_block(uint32_t out[16], const uint32_t in[16]) */
routine chacha_block
    .irp register, r12, r13, r14, r15, r16, r17, r28, r22, r23
    push \register
    .endr
    movw r26, r22
    movw r30, r24
    ldi r28, 64
1:  ld r0, X+
    st Z+, r0
    dec r28
    brne 1b
    movw r30, r24

    ldi r28, 10
.Ldouble_round:
    quarter_round 0, 4, 8, 12
    quarter_round 1, 5, 9, 13
    quarter_round 2, 6, 10, 14
    quarter_round 3, 7, 11, 15
    quarter_round 0, 5, 10, 15
    quarter_round 1, 6, 11, 12
    quarter_round 2, 7, 8, 13
    quarter_round 3, 4, 9, 14
    dec r28
    breq 1f
    rjmp .Ldouble_round

1:  pop r27
    pop r26
    ldi r28, 16
1:  .irp operation, add, adc, adc, adc
    ld r0, X+
    ld r18, Z
    \operation r18, r0
    st Z+, r18
    .endr
    dec r28
    brne 1b
    .irp register, r28, r17, r16, r15, r14, r13, r12
    pop \register
    .endr
    ret
end_routine chacha_block
