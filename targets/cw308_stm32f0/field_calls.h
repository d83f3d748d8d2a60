/* field.h looks for this name. */
#include "../common/cortex_m/calls.h"
