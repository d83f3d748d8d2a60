/* Calls the helpers that the other parts have no use for, on values with known answers. */
#include <string.h>

#include "field.h"
#include "own.h"
#include "random.h"
#include "secret.h"

static uint8_t field_is_wrong(fe *a, fe *b)
{
    fe_set(a, 3);
    fe_sqr(b, a);
    fe_add(b, b, a);
    fe_mul_a24_add(b, a, b);
    fe_reduce(b);
    if (b->words[0] != 365010 || b->halves[1] != 5 || b->bytes[0] != 0xd2 || fe_zero_mask(b))
        return 1;
    fe_invert(b, a);
    fe_mul(b, b, a);
    fe_set(a, 1);
    fe_sub(b, b, a);
    return fe_zero_mask(b) != 0xff;
}

/* The stream begins with the ChaCha20 block of the seed. */
static uint8_t generator_is_wrong(void)
{
    uint32_t state[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574}, block[16];
    uint8_t drawn[8];
    memcpy(state + 4, random_seed, sizeof random_seed);
    chacha_block(block, state);
    random_bytes(drawn, 3);
    random_restart();
    random_bytes(drawn, sizeof drawn);
    for (unsigned i = 0; i < sizeof drawn; i++)
        if (drawn[i] != ((const uint8_t *)block)[i])
            return 1;
    return 0;
}

static uint8_t small_helpers_are_wrong(void)
{
    static const uint8_t bytes[] = {1, 2, 3};
    return checksum(bytes, sizeof bytes) != 10 || rotate_left(0x81) != 3 || opaque(7) != 7 ||
           zero_mask(0) != 0xff || zero_mask(4) != 0 || declassify(5) != 5 || declassified != 5;
}

static uint8_t ladder_is_wrong(ladder *l)
{
    uint8_t (*volatile last_check)(ladder *, const fe *) = check_result;
    uint16_t *volatile sum = &l->checksum;
    if (check_point(l) != STATUS_OK)
        return 1;
    check_prepare(l);
    /* The test's point lies on the curve. */
    return on_twist(l) || !l->group || l->step || l->steps_done || !last_check || !sum;
}

uint8_t self_test(ladder *l)
{
    return field_is_wrong(&l->scratch[0], &l->scratch[1]) || generator_is_wrong() ||
           small_helpers_are_wrong() || ladder_is_wrong(l);
}
