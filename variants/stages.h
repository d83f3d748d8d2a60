/* What ladder.c calls besides the parts and checks of ladder.h. A variant's own files have no need of it. */
#ifndef STAGES_H
#define STAGES_H

#include "ladder.h"

/* Where the key is masked, so is the result: it is `result` less a mask until it has been checked. */
#define RESULT_IN_SHARES (LADDER_KEY != LADDER_KEY_COPY)
extern fe ladder_result_mask;     /* of X25519's one coordinate */
extern fe ladder_result_masks[2]; /* of x and y, on the other curves */
void ladder_result_shares(ladder *l, fe *result);

/* With `--validate`: notes where the output goes, and the difference that the two points start with. */
void ladder_guard_start(ladder *l, const uint8_t *out);

/* With `--validate`: whether the pointer to the output is still the one that was noted. */
uint8_t ladder_guard_output(const uint8_t *out);

/* With `--validate`, these stand around a swap that moves the points as they are. */
void ladder_guard_before_swap(const ladder *l);
void ladder_guard_after_swap(const ladder *l);

#endif
