/* ECDH on y^2 = x^3 - 3x + b by the co-Z ladder of Hutter, Joye and Sierra, in the system of Wenger,
 * Unterluggauer and Werner. Every variant on every target runs this file. */
#include "elements.h"

/* The two points' X, wherever the swap part has left them. */
static inline fe *doubled_x(ladder *l)
{
    return (fe *)((uint8_t *)&l->doubled + (LADDER_INDEXED ? l->selected : 0));
}

static inline fe *added_x(ladder *l)
{
    return (fe *)((uint8_t *)&l->added - (LADDER_INDEXED ? l->selected : 0));
}

/* Doubles (D : Z) and adds it to (S : Z), in 8 multiplications and 5 squarings. With
 *     U = (S - D)^2,   V = 4 (D^3 - 3 D Z^2 + b Z^3),   E = 3 (S - D)(D^2 - Z^2),
 * the results are
 *     Z' = U V Z,   D' = E^2 - 2 D U V,   S' = (V + E)^2 - D' - x Z'. */
static inline void double_and_add(ladder *l)
{
    fe *D = doubled_x(l), *S = added_x(l), *Z = &l->z;
    fe *A = &l->scratch[0], *B = &l->scratch[1], *C = &l->scratch[2];

    fe_sqr(A, D);
    fe_sqr(B, Z);
    fe_sub(A, A, B); /* D^2 - Z^2 */
    fe_sub(S, S, D);
    fe_add(D, D, D);

    fe_mul(C, &curve_b, Z);
    fe_sub(C, C, D);
    fe_mul(B, B, C);
    fe_add(B, B, B);
    fe_add(B, B, B); /* 4 Z^2 (b Z - 2 D) */
    fe_add(C, A, A);
    fe_add(A, A, C);
    fe_mul(C, C, D); /* 4 D (D^2 - Z^2) */
    fe_add(B, B, C); /* V */
    fe_mul(A, A, S); /* E */
    fe_sqr(S, S);    /* U */

    fe_mul(C, S, B);
    fe_mul(Z, Z, C);
    ladder_difference(l);

    fe_mul(C, C, D);
    fe_sqr(D, A);
    fe_sub(D, D, C);

    fe_add(A, A, B);
    fe_sqr(S, A);
    fe_sub(S, S, D);
    fe_sub(S, S, &l->difference);
}

#define LADDER_LOOP_ONLY
#include "../ladder.c"

/* Handles the scalar's top bit: from the point (X : Z), it makes that point and its double share a Z.
 *     V = 4 (X^3 + Z^2 (b Z - 3 X)),   X' = X V,   double = 9 (X^2 - Z^2)^2 - 2 X',   Z' = Z V */
static void double_first(ladder *l)
{
    fe *X = &l->doubled.x, *twice = &l->added.x, *Z = &l->z;
    fe *xx = &l->scratch[0], *zz = &l->scratch[1], *V = &l->scratch[2];

    fe_sqr(xx, X);
    fe_sqr(zz, Z);
    fe_sub(V, xx, zz);
    fe_add(twice, V, V);
    fe_add(twice, twice, V);
    fe_sqr(twice, twice);

    fe_mul(V, &curve_b, Z);
    for (uint8_t i = 0; i < 3; i++)
        fe_sub(V, V, X);
    fe_mul(V, V, zz);
    fe_mul(xx, xx, X);
    fe_add(V, V, xx);
    fe_add(V, V, V);
    fe_add(V, V, V);

    fe_mul(Z, Z, V);
    fe_mul(X, X, V);
    l->difference = *X;
    fe_sub(twice, twice, X);
    fe_sub(twice, twice, X);
}

/* From the result (X0 : Z) and its successor (X1 : Z), with T = x Z and H = 2 y Z^2, the result is
 *     (H X0 : Y : H Z),   Y = 2 b Z^3 + (T X0 - 3 Z^2)(T + X0) - X1 (T - X0)^2.
 * It is left in `difference`, `doubled` and z. `added` gets -Y, so that a swap can negate the result. */
static void recover_y(ladder *l)
{
    fe *X0 = &l->doubled.x, *X1 = &l->added.x, *Z = &l->z, *T = &l->difference;
    fe *zz = &l->scratch[0], *Y = &l->scratch[1], *t = &l->scratch[2];

    fe_sub(t, T, X0);
    fe_sqr(t, t);
    fe_mul(X1, X1, t);
    fe_sqr(zz, Z);
    fe_mul(Y, T, X0);
    for (uint8_t i = 0; i < 3; i++)
        fe_sub(Y, Y, zz);
    fe_add(t, T, X0);
    fe_mul(Y, Y, t);
    fe_sub(Y, Y, X1);
    fe_add(zz, zz, zz);
    fe_mul(t, &curve_b, Z);
    fe_mul(t, t, zz);

    fe_mul(zz, zz, &l->y);
    fe_mul(T, zz, X0);
    fe_mul(Z, zz, Z);
    fe_add(X0, Y, t);
    if (RESULT_IN_SHARES)
        fe_mul(X0, X0, Y_FACTOR);
    fe_set(X1, 0);
    fe_sub(X1, X1, X0);
}

__attribute__((noinline)) static void closing_swap(ladder *l)
{
    swap_points(l, l->step);
    l->step++;
}

/* The last swap where points are picked by address. The chosen one moves, and is guarded as in a swap. */
__attribute__((noinline)) static void closing_move(ladder *l)
{
    if (LADDER_VALIDATES)
        ladder_guard_before_swap(l);
    swap_points(l, l->step);
    l->doubled.x = *doubled_x(l);
    if (LADDER_VALIDATES)
        ladder_guard_after_swap(l);
    l->step++;
}

uint8_t ecdh(uint8_t out[OPERATION_OUTPUT_BYTES], const uint8_t key[KEY_BYTES],
             const uint8_t input[OPERATION_POINT_BYTES])
{
    ladder l;
    fe *result = &l.scratch[0], *inverse = &l.scratch[2];

    l.step = l.steps_done = l.selected = 0;
    if (input[0] != UNCOMPRESSED || !fe_decode(&l.x, input + 1) || !fe_decode(&l.y, input + 1 + FIELD_BYTES))
        return STATUS_BAD_ENCODING;
    uint8_t status = check_point(&l);
    if (status != STATUS_OK)
        return status;

    LABEL(fault_span_begin);
    ladder_scalar(&l, key);
    ladder_start(&l);
    if (LADDER_VALIDATES)
        ladder_guard_start(&l, out);
    if (RESULT_IN_SHARES)
        ladder_mask_y(&l);
    double_first(&l);
    ladder_difference_prepare(&l);
    ladder_swap_prepare(&l);
    check_prepare(&l);

    while (next_step(&l))
        ;
    if (window.stops)
        return STATUS_STOPPED;

    closing_swap(&l);
    if (LADDER_VALIDATES)
        ladder_guard_order(&l);
    recover_y(&l);
    if (LADDER_INDEXED)
        closing_move(&l);
    else
        closing_swap(&l);

    if (RESULT_IN_SHARES) {
        ladder_share_result(&l);
    } else {
        fe_invert(inverse, &l.z);
        fe_mul(&result[0], &l.difference, inverse);
        fe_mul(&result[1], &l.doubled.x, inverse);
    }
    status = check_result(&l, result);
    if (LADDER_VALIDATES && !ladder_guard_output(out))
        status = STATUS_FAULT_DETECTED;
    LABEL(fault_span_end);
    if (status == STATUS_OK) {
        out[0] = UNCOMPRESSED;
        if (RESULT_IN_SHARES) {
            ladder_encode_shares(out + 1, &l);
        } else {
            fe_encode(out + 1, &result[0]);
            fe_encode(out + 1 + FIELD_BYTES, &result[1]);
        }
        if (LADDER_KEY == LADDER_KEY_IN_PLACE)
            ladder_result_join(out);
    }
    return status;
}
