/* The CW-Nano's STM32F030. */
#include "../common/cortex_m/stm32f0.h"

enum { TRIGGER_PIN = 7, UART_PIN_FUNCTION = 1 };
