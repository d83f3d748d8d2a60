/* What the two inner routines of gcd.h share among all primes. Define WIDE_BYTES, the size of a `wide`, first. */
#include "routine.inc"

#define u r18
#define v r19
#define q r16
#define r r17

/* to += (from, negated if `negate` is all ones) & odd */
.macro add_signed to, from, negate, odd
    mov r0, \from
    eor r0, \negate
    sub r0, \negate
    and r0, \odd
    add \to, r0
.endm

/* to += from & mask */
.macro add_masked to, from, mask
    mov r0, \from
    and r0, \mask
    add \to, r0
.endm

/* void divsteps(transition *t, uint8_t f, uint8_t g)
 *
 * Takes seven steps on the low bytes of f and g. The matrix's entries lie in (-128, 128], so it is built
 * negated to fit in bytes. That flips the signs of f, g, d and e together, which changes nothing.
 */
#define f r22
#define g r20
#define swap_mask r21
#define odd r23
routine divsteps
    push q
    push r
    movw r30, r24
    ldd r24, Z+4
    ldd r25, Z+5
    ldi u, -1
    ldi v, 0
    ldi q, 0
    ldi r, -1
    ldi r26, 7
1:  mov swap_mask, r25
    lsl swap_mask
    sbc swap_mask, swap_mask
    mov odd, g
    lsr odd
    sbc odd, odd
    add_signed g, f, swap_mask, odd
    add_signed q, u, swap_mask, odd
    add_signed r, v, swap_mask, odd
    and swap_mask, odd
    eor r24, swap_mask
    eor r25, swap_mask
    sbiw r24, 1
    add_masked f, g, swap_mask
    add_masked u, q, swap_mask
    add_masked v, r, swap_mask
    lsr g
    lsl u
    lsl v
    dec r26
    brne 1b
    .irp byte, u, v, q, r, r24, r25
    st Z+, \byte
    .endr
    pop r
    pop q
    ret
end_routine divsteps

#define x r20
#define y r21
#define zero r13
#define counter r23
#define constant r22
/* Two signed 24-bit sums, each with the multiple of p that clears its lowest byte. */
#define FIRST r24, r25, r26
#define SECOND r14, r15, r27
#define first_multiple r28
#define second_multiple r29

/* sum += 2 a b. The fractional multiplications double the product and leave its sign in the carry. */
.macro accumulate multiply, a, b, s0, s1, s2
    \multiply \a, \b
    sbc \s2, zero
    add \s0, r0
    adc \s1, r1
    adc \s2, zero
.endm

.macro column multiply, offset
    ldd x, Z+\offset
    ldd y, Z+\offset+WIDE_BYTES
    accumulate \multiply, u, x, FIRST
    accumulate \multiply, v, y, FIRST
    accumulate \multiply, q, x, SECOND
    accumulate \multiply, r, y, SECOND
.endm

.macro shift_down s0, s1, s2
    mov \s0, \s1
    mov \s1, \s2
    lsl \s2
    sbc \s2, \s2
.endm

.macro store_column
    std Z+WIDE_BYTES, r14
    st Z+, r24
    shift_down FIRST
    shift_down SECOND
.endm

/* void transform(wide pair[2], const transition *t)
 *
 * (x, y) = (u x + v y, q x + r y) / 128 modulo p. Where 128 divides the sums, as for f and g, it is exact.
 * This macro saves registers, loads the matrix, clears both sums and points Z at the pair.
 */
.macro begin_transform
routine transform
    .irp register, r13, r14, r15, r16, r17, r28, r29
    push \register
    .endr
    movw r26, r22
    movw r30, r24
    .irp entry, u, v, q, r
    ld \entry, X+
    .endr
    .irp register, zero, FIRST, SECOND
    clr \register
    .endr
.endm

/* Stores the two bytes that are left of each sum, and returns. */
.macro end_transform
    store_column
    std Z+WIDE_BYTES, r14
    st Z, r24

    clr r1
    .irp register, r29, r28, r17, r16, r15, r14, r13
    pop \register
    .endr
    ret
end_routine transform
.endm
