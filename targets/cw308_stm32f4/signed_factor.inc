/* How the signed swap of every curve takes a factor from a share, on the Cortex-M4. */

/* r4 = 0x801 | (middle & 0x7fe)
 * Cost: 3 cycles
 */
.macro make_rho middle
    ubfx    r4, \middle, #0, #11
    orr     r4, r4, #0x800
    orr     r4, r4, #1
.endm

/* m is at least this, so that no carry is negative, even where a fault leaves rho with 16 bits. */
#define LEAST_MASK (1 << 24)

/* Rotates a share word n, and stores c - 1 and m at `factor` in the frame.
 *
 * With a random x and u = x + (n >> 1), the share is n + 2 x - 2 u, so c = m - rho + rho (2 n + 4 x - 4 u).
 * The terms are added one by one: the share is never alone, and no two values differ by it alone. On every
 * bus and in its register, n follows and precedes a random word, since its distance from a known one would
 * show its bits. Each share derives its own multiples of rho: a fault in a multiple that both used would be
 * harmless exactly where the shares agree.
 *
 * Inputs: `word` points to n, r1 + `noise` to a random coordinate, and r4 is rho.
 * Clobbers: r5-r11
 * Cost: 22 cycles
 */
.macro make_factor word, noise, factor
    ldr     r5, [r1, #\noise + 8]
    ldr     r6, [r1, #\noise + 12]      /* x */
    ldr     r5, [\word]                 /* n */
    ldr     r7, [r1, #\noise + 16]
    lsrs    r7, r7, #2
    add     r7, r7, #LEAST_MASK         /* m */
    lsl     r8, r4, #1
    lsl     r9, r4, #2
    mla     r10, r9, r6, r7
    sub     r10, r10, r4
    sub     r10, r10, #1
    eor     r11, r10, r6                /* This only drives the buses. */
    ror     r5, r5, #31
    add     r11, r6, r5, lsr #1         /* u */
    mla     r10, r8, r5, r10
    mls     r10, r9, r11, r10
    str     r6, [sp, #\factor]
    str     r5, [\word]
    str     r11, [sp, #\factor + 4]
    str     r10, [sp, #\factor]
    str     r7, [sp, #\factor + 4]
.endm
