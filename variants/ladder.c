/* X25519 by the Montgomery ladder of RFC 7748. Every variant on every target runs this file.
 *
 * The ladder of another curve defines LADDER_LOOP_ONLY and its own double_and_add(), and includes this file
 * for the loop. */
#include "ladder.h"

#include <string.h>

#include "stages.h"

#define GUARDS_SWAP (LADDER_VALIDATES && LADDER_PLAIN_SWAP)

/* A name for this place in the code, by which a fault campaign finds it. */
#define LABEL(name) __asm__ volatile(".globl " #name "\n" #name ":" ::: "memory")

/* A field may supply the step, in place of the function below. That step also counts itself as done. */
#ifdef LADDER_FIELD_STEP
#include "field_step.h"
#elif !defined(LADDER_LOOP_ONLY)
/* Doubles one point and adds the two, in place. The names are RFC 7748's. */
static inline void double_and_add(ladder *l)
{
    fe *x2 = &l->doubled.x, *z2 = &l->doubled.z, *x3 = &l->added.x, *z3 = &l->added.z;
    /* Each value takes the place of one that is no longer needed. */
    fe *a = &l->scratch[0], *b = &l->scratch[1], *c = x2, *d = z2;
    fe *da = d, *cb = c, *aa = a, *bb = b, *e = z2, *f = a;

    fe_add(a, x2, z2);
    fe_sub(b, x2, z2);
    fe_add(c, x3, z3);
    fe_sub(d, x3, z3);
    fe_mul(da, d, a);
    fe_mul(cb, c, b);
    fe_sqr(aa, a);
    fe_sqr(bb, b);

    fe_add(x3, da, cb);
    fe_sub(z3, da, cb);
    fe_sqr(x3, x3);
    fe_sqr(z3, z3);
    ladder_difference(l);

    fe_mul(x2, aa, bb);
    fe_sub(e, aa, bb);
    fe_mul_a24_add(f, e, bb);
    fe_mul(z2, e, f);
}
#endif

__attribute__((always_inline)) static inline void swap_points(ladder *l, uint16_t step)
{
    /* Rotating in place takes the same time for each bit, which a shift by step % 8 would not. */
    uint8_t *bits = &l->swaps[step / 8];
    *bits = rotate_left(*bits);
    if (GUARDS_SWAP)
        ladder_guard_before_swap(l);
    ladder_swap(l, *bits);
    if (GUARDS_SWAP)
        ladder_guard_after_swap(l);
}

/* Runs the next step, or returns 0 if there is none. As a function of its own it cannot be peeled or
 * unrolled, so that every step, and every edge of the trigger, comes from the same instructions. */
__attribute__((noinline)) static uint8_t next_step(ladder *l)
{
    uint16_t step = l->step;
    window_trigger(step);
    if (step >= LADDER_STEPS - window.omitted)
        return 0;

    swap_points(l, step);
#ifdef LADDER_FIELD_STEP
    field_step(l);
    l->step++;
#else
    double_and_add(l);
    l->step++;
    l->steps_done++;
#endif
    return 1;
}

void ladder_set_scalar(ladder *l, const uint8_t scalar[SCALAR_BYTES])
{
    /* A step swaps where its bit differs from the one above. The first step's goes to the top. */
    enum { UNUSED_BITS = 8 * SCALAR_BYTES - LADDER_SWAPS };
    uint8_t *swaps = l->swaps + SCALAR_BYTES, below = 0;
    for (uint8_t i = 0; i < SCALAR_BYTES; i++) {
        uint8_t above = i + 1 < SCALAR_BYTES ? scalar[i + 1] : 0;
        uint8_t changes = (uint8_t)(scalar[i] ^ scalar[i] >> 1 ^ above << 7);
        *--swaps = (uint8_t)(changes << UNUSED_BITS | below >> (8 - UNUSED_BITS));
        below = changes;
    }
}

/* The defaults of the optional parts. */
__attribute__((weak)) void ladder_swap_prepare(ladder *l) { (void)l; }
__attribute__((weak)) void ladder_difference_prepare(ladder *l) { (void)l; }

#ifndef LADDER_LOOP_ONLY
uint8_t x25519(uint8_t out[32], const uint8_t scalar[32], const uint8_t point[32])
{
    ladder l;
    fe *key = &l.scratch[0], *result = &l.scratch[0];

    l.step = l.steps_done = l.group = 0;
    memcpy(&l.u, point, 32);
    l.u.bytes[31] &= 0x7f;
    uint8_t status = check_point(&l);
    if (status != STATUS_OK)
        return status;

    if (LADDER_KEY == LADDER_KEY_COPY)
        memcpy(key, scalar, 32);
    LABEL(fault_span_begin);
    if (LADDER_KEY == LADDER_KEY_COPY) {
        key->bytes[0] &= 0xf8;
        key->bytes[31] = (key->bytes[31] & 0x7f) | 0x40;
        ladder_scalar(&l, key);
    } else {
        ladder_scalar(&l, (const fe *)scalar);
    }
    ladder_start(&l);
    if (LADDER_VALIDATES)
        ladder_guard_start(&l, out);
    ladder_difference_prepare(&l);
    ladder_swap_prepare(&l);
    check_prepare(&l);

    /* The scalar is even, so no swap follows the last step. */
    while (next_step(&l))
        ;
    if (window.stops)
        return STATUS_STOPPED;

    if (RESULT_IN_SHARES) {
        ladder_result_shares(&l, result);
    } else {
        fe_invert(result, &l.doubled.z);
        fe_mul(result, result, &l.doubled.x);
        fe_reduce(result);
    }
    status = check_result(&l, result);
    if (LADDER_VALIDATES && !ladder_guard_output(out))
        status = STATUS_FAULT_DETECTED;
    LABEL(fault_span_end);
    if (status == STATUS_OK)
        memcpy(out, result, 32);
    if (status == STATUS_OK && LADDER_KEY == LADDER_KEY_IN_PLACE)
        ladder_result_join(out);
    return status;
}
#endif
