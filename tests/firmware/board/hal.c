/* A board may write hal.h's four functions itself. This one takes those of every STM32. */
#include "cortex_m/stm32_hal.c"
