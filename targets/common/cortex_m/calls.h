/* How C calls the field routines on Cortex-M.
 *
 * Arguments are in r0-r2 as usual, but a routine may overwrite every register except sp. The ladder keeps
 * nothing in registers from one operation to the next, so saving them would be wasted: about 20 cycles a call.
 * Assembly routines that follow the standard convention must therefore save r4-r11 before they call one.
 */
#ifndef CORTEX_M_CALLS_H
#define CORTEX_M_CALLS_H

#define FIELD_CLOBBERS "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr", "cc", "memory"

/* The routine owns the plain symbol, so the wrapper takes another. Without debug information of its own,
 * the wrapper's instructions are attributed to the line that calls it. */
#define FIELD_WRAPPER(name, parameters)                           \
    static inline void name parameters __asm__(#name "_wrapper"); \
    __attribute__((always_inline, nodebug)) static inline void name parameters

#define FIELD_ARGUMENT(reg, value) register uintptr_t reg __asm__(#reg) = (uintptr_t)(value)

#define FIELD_CALL(name, first, second, third) \
    FIELD_ARGUMENT(r0, first);                 \
    FIELD_ARGUMENT(r1, second);                \
    FIELD_ARGUMENT(r2, third);                 \
    __asm__ volatile("bl " #name : "+r"(r0), "+r"(r1), "+r"(r2) : : FIELD_CLOBBERS)

FIELD_WRAPPER(fe_add, (fe *r, const fe *a, const fe *b)) { FIELD_CALL(fe_add, r, a, b); }
FIELD_WRAPPER(fe_sub, (fe *r, const fe *a, const fe *b)) { FIELD_CALL(fe_sub, r, a, b); }
FIELD_WRAPPER(fe_mul, (fe *r, const fe *a, const fe *b)) { FIELD_CALL(fe_mul, r, a, b); }
FIELD_WRAPPER(fe_mul_a24_add, (fe *r, const fe *a, const fe *b)) { FIELD_CALL(fe_mul_a24_add, r, a, b); }
FIELD_WRAPPER(point_cswap, (point *p, point *q, unsigned swap)) { FIELD_CALL(point_cswap, p, q, swap); }

FIELD_WRAPPER(fe_sqr, (fe *r, const fe *a))
{
    FIELD_ARGUMENT(r0, r);
    FIELD_ARGUMENT(r1, a);
    __asm__ volatile("bl fe_sqr" : "+r"(r0), "+r"(r1) : : "r2", FIELD_CLOBBERS);
}

FIELD_WRAPPER(fe_reduce, (fe *r))
{
    FIELD_ARGUMENT(r0, r);
    __asm__ volatile("bl fe_reduce" : "+r"(r0) : : "r1", "r2", FIELD_CLOBBERS);
}

#endif
