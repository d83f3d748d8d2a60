/* What each board provides. Its start-up code sets up memory and calls main(). */
#ifndef HAL_H
#define HAL_H

#include <stdint.h>

/* Switches to the scope's clock, and sets up the UART (230400 baud, 8N1) and the trigger pin. */
void hal_init(void);

/* Both wait for the UART. */
uint8_t hal_receive(void);
void hal_send(uint8_t byte);

/* Drives the trigger pin to `level`, 0 or 1, by the same instructions for both. */
void hal_trigger(uint8_t level);

#endif
