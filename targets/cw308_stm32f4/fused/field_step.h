/* How variants/ladder.c calls field_step.S, and the layout of the state on which the two agree. */
#ifndef FIELD_STEP_H
#define FIELD_STEP_H

/* The offset of each member of `ladder` that the step uses. The points begin at the first whole word after
 * seven bytes of counters and the swap bits. */
#define AT_STEPS_DONE 2
#define AT_DOUBLED ((7 + (LADDER_STEPS + 7) / 8 + 3) / 4 * 4)
#define AT_ADDED (AT_DOUBLED + 64)
#define AT_SCRATCH (AT_ADDED + 64)
#define AT_U (AT_SCRATCH + 64)
#define AT_DIFFERENCE (AT_U + 32)

#ifndef __ASSEMBLER__
#include <stddef.h>

#include "ladder.h"

#define LIES_AT(member, offset) \
    _Static_assert(offsetof(ladder, member) == offset, "field_step.h has the wrong offset for " #member)

LIES_AT(steps_done, AT_STEPS_DONE);
LIES_AT(doubled, AT_DOUBLED);
LIES_AT(added, AT_ADDED);
LIES_AT(scratch, AT_SCRATCH);
LIES_AT(u, AT_U);
LIES_AT(difference, AT_DIFFERENCE);

FIELD_WRAPPER(field_step, (ladder *l))
{
    FIELD_ARGUMENT(r0, l);
    __asm__ volatile("bl field_step" : "+r"(r0) : : "r1", "r2", FIELD_CLOBBERS);
}
#endif

#endif
