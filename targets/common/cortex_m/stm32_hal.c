/* Clock, UART and trigger of every STM32 board. Its board.h gives the addresses and the pins. */
#include "board.h"
#include "hal.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

#define GPIOA_MODER REGISTER(GPIOA + 0x00)
#define GPIOA_OSPEEDR REGISTER(GPIOA + 0x08)
#define GPIOA_PUPDR REGISTER(GPIOA + 0x0C)
#define GPIOA_BSRR REGISTER(GPIOA + 0x18)
#define GPIOA_AFRH REGISTER(GPIOA + 0x24)

enum { HSE_ON = 1 << 16, HSE_READY = 1 << 17, HSE_BYPASS = 1 << 18 };
enum { SELECT_HSE = 1, SELECTED = 3 << 2, SELECTED_HSE = 1 << 2 };
enum { MODE_OUTPUT = 1, MODE_ALTERNATE = 2, PULL_UP = 1 };
enum { RECEIVER_ON = 1 << 2, TRANSMITTER_ON = 1 << 3, RECEIVED = 1 << 5, READY_TO_SEND = 1 << 7 };
enum { TX_PIN = 9, RX_PIN = 10 };

/* 7,372,800 Hz / 230,400 baud. The Nano's 7.5 MHz makes it 1.7% fast, which a UART tolerates. */
enum { BAUD_DIVISOR = 32 };

/* Leaves the other fields alone: two of port A's pins belong to the debugger. */
static void set_field(volatile uint32_t *reg, unsigned index, unsigned width, uint32_t value)
{
    *reg = (*reg & ~(((1u << width) - 1) << index * width)) | value << index * width;
}

static void use_scope_clock(void)
{
    RCC_CR |= HSE_BYPASS;
    RCC_CR |= HSE_ON;
    while (!(RCC_CR & HSE_READY)) {
    }
    FLASH_ACR = 0;         /* no wait state, prefetch or cache */
    RCC_CFGR = SELECT_HSE; /* and every bus undivided */
    while ((RCC_CFGR & SELECTED) != SELECTED_HSE) {
    }
}

static void give_pin_to_uart(unsigned pin)
{
    set_field(&GPIOA_AFRH, pin - 8, 4, UART_PIN_FUNCTION);
    set_field(&GPIOA_PUPDR, pin, 2, PULL_UP);
    set_field(&GPIOA_OSPEEDR, pin, 2, PIN_SPEED);
    set_field(&GPIOA_MODER, pin, 2, MODE_ALTERNATE);
}

void hal_init(void)
{
    use_scope_clock();
    RCC_GPIO_CLOCKS |= GPIOA_CLOCK;
    RCC_APB2ENR |= USART1_CLOCK;
    (void)RCC_APB2ENR; /* lets the clocks start before the first access */

    set_field(&GPIOA_OSPEEDR, TRIGGER_PIN, 2, PIN_SPEED);
    set_field(&GPIOA_MODER, TRIGGER_PIN, 2, MODE_OUTPUT);
    give_pin_to_uart(TX_PIN);
    give_pin_to_uart(RX_PIN);

    USART1_BRR = BAUD_DIVISOR;
    USART1_CR3 = USART_OPTIONS;
    USART1_CR1 = USART_ON | TRANSMITTER_ON | RECEIVER_ON;
}

uint8_t hal_receive(void)
{
    while (!(USART1_STATUS & RECEIVED)) {
    }
    return (uint8_t)USART1_RECEIVE;
}

void hal_send(uint8_t byte)
{
    while (!(USART1_STATUS & READY_TO_SEND)) {
    }
    USART1_SEND = byte;
}

void hal_trigger(uint8_t level)
{
    /* The low half of this register sets pins, and the high half clears them. */
    GPIOA_BSRR = (0x10000u << TRIGGER_PIN) >> 16 * level;
}
