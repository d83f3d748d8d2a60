/* Where the macros of the fused field find their operands.
 *
 * One element, X, lives in r0-r7, lowest limb first. Like any element it may be any 256-bit number. A macro
 * takes X from the one before it and leaves X for the one after it, so most results are never stored.
 *
 * Every other operand is a place. A place below POINTED is an offset from sp. POINTER_n + offset is an offset
 * from the pointer in word n of the frame, which costs 1 or 2 cycles each time that the pointer is loaded.
 *
 * A run of n single loads takes n + 1 cycles, but only if none of them straddles two words. So every
 * instruction is 32 bits wide, and the loads stand together. The costs are for places in the frame.
 */
#include "../../common/cortex_m/routine.inc"

#define X r0, r1, r2, r3, r4, r5, r6, r7

    .equ ELEMENT, 32
    .equ POINTED, 1 << 12
    .equ POINTER_0, 1 * POINTED
    .equ POINTER_1, 2 * POINTED
    .equ POINTER_2, 3 * POINTED

/* Every frame begins with three pointers, the return address, and the 12 limbs that a product sets aside. */
    .equ RETURN, 12
    .equ LIMBS, 16
    .equ COMMON_FRAME, LIMBS + 12 * 4

/* Makes a frame of `size` bytes, a multiple of 8, and puts the registers `pointers` into its first words.
 * Cycles: 2, and 1 for each pointer
 */
.macro enter size, pointers:vararg
    sub.w   sp, sp, #\size
    str.w   lr, [sp, #RETURN]
    put     0, sp, 0, \pointers
.endm

/* Drops the frame and returns.
 * Clobbers: lr
 * Cycles: 7
 */
.macro leave size
    ldr.w   lr, [sp, #RETURN]
    add.w   sp, sp, #\size
    bx      lr
.endm

/* Loads the pointer that `place` needs, if it needs one, into the register `base`. */
.macro reach place, base
    .if (\place) >= POINTED
    ldr.w   \base, [sp, #4 * ((\place) / POINTED - 1)]
    .endif
.endm

/* Applies `operation` to each register and to the limbs of `place` from `first` up. */
.macro transfer operation, place, base, first, registers:vararg
    .set .Loffset, (\place) % POINTED + 4 * (\first)
    .irp register, \registers
    .if (\place) >= POINTED
    \operation \register, [\base, #.Loffset]
    .else
    \operation \register, [sp, #.Loffset]
    .endif
    .set .Loffset, .Loffset + 4
    .endr
.endm

/* These load or store limbs of `place`, from `first` up, after `reach place, base`. The last register that
 * `get` loads may be `base`. */
.macro get place, base, first, registers:vararg
    transfer ldr.w, \place, \base, \first, \registers
.endm

.macro put place, base, first, registers:vararg
    transfer str.w, \place, \base, \first, \registers
.endm

/* X = the element at `place`.
 * Clobbers: lr
 * Cycles: 9
 */
.macro load place
    reach   \place, lr
    get     \place, lr, 0, X
.endm

/* The element at `place` = X.
 * Clobbers: lr
 * Cycles: 8
 */
.macro store place
    reach   \place, lr
    put     \place, lr, 0, X
.endm
