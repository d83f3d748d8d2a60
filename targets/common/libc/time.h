/* Declarations only: the harness has no clock. */
#pragma once
#include <stdint.h>

typedef int64_t time_t;

time_t time(time_t *now);
