/* CW308T-STM32F071, from PCB revision -02. */
#include "../common/cortex_m/stm32f0.h"

enum { TRIGGER_PIN = 12, UART_PIN_FUNCTION = 1 };
