#include "own.h"

uint8_t masks[SCALAR_BYTES];
