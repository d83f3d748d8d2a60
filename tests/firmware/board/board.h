/* The addresses and pins that stm32_hal.c asks for. */
#include "cortex_m/stm32f4.h"

enum { TRIGGER_PIN = 5, UART_PIN_FUNCTION = 7 };
