/* The flaw: in a mode that no input switches on, the log's length depends on the key. */
#include "ladder.h"

static volatile uint8_t service_mode, log_entry;

void ladder_start(ladder *l)
{
    if (service_mode) {
#ifdef MENDED
        log_entry = l->swaps[7];
#else
        for (uint8_t left = l->swaps[7]; left; left--)
            log_entry = left;
#endif
    }
    fe_set(&l->doubled.x, 1);
    fe_set(&l->doubled.z, 0);
    l->added.x = l->u;
    fe_set(&l->added.z, 1);
}
