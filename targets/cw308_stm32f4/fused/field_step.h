/* How variants/ladder.c calls the step in step.S, and the layout of the state on which the two agree. */
#ifndef FIELD_STEP_H
#define FIELD_STEP_H

/* These are offsets from `doubled`, since what lies before it has another size in each variant. */
#define STEP_ADDED 64
#define STEP_SCRATCH 128
#define STEP_U 192
#define STEP_DIFFERENCE 224

#ifndef __ASSEMBLER__
#include <stddef.h>

#include "ladder.h"

#define STEP_FINDS(member, offset) \
    _Static_assert(offsetof(ladder, member) - offsetof(ladder, doubled) == offset, "step.S misses " #member)

STEP_FINDS(added, STEP_ADDED);
STEP_FINDS(scratch, STEP_SCRATCH);
STEP_FINDS(u, STEP_U);
STEP_FINDS(difference, STEP_DIFFERENCE);

FIELD_WRAPPER(field_step, (ladder *l))
{
    FIELD_ARGUMENT(r0, &l->doubled);
    FIELD_ARGUMENT(r1, l);
    __asm__ volatile("bl field_step" : "+r"(r0), "+r"(r1) : : "r2", FIELD_CLOBBERS);
}
#endif

#endif
