/* The CW-Lite-Arm's STM32F303, and the CW308T-STM32F3: an M4 core with the peripherals of an STM32F0. */
#include "../common/cortex_m/stm32f0.h"

enum { TRIGGER_PIN = 12, UART_PIN_FUNCTION = 7 };
