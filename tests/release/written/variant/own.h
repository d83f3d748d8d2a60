#include "ladder.h"

extern uint8_t masks[SCALAR_BYTES];

/* 0 if every helper gave the right answer. */
uint8_t self_test(ladder *l);
