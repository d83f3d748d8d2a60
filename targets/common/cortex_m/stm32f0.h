/* The registers that stm32_hal.c uses, on the STM32F0 and STM32F3. */
#define RCC_CR REGISTER(0x40021000)
#define RCC_CFGR REGISTER(0x40021004)
#define RCC_GPIO_CLOCKS REGISTER(0x40021014)
#define RCC_APB2ENR REGISTER(0x40021018)
#define FLASH_ACR REGISTER(0x40022000)
#define GPIOA 0x48000000
#define USART1_CR1 REGISTER(0x40013800)
#define USART1_CR3 REGISTER(0x40013808)
#define USART1_BRR REGISTER(0x4001380C)
#define USART1_STATUS REGISTER(0x4001381C)
#define USART1_RECEIVE REGISTER(0x40013824)
#define USART1_SEND REGISTER(0x40013828)

enum { GPIOA_CLOCK = 1 << 17, USART1_CLOCK = 1 << 14, USART_ON = 1 << 0, PIN_SPEED = 3 };

/* Turns overrun detection off: bytes sent during a computation would stall the receiver for good. */
enum { USART_OPTIONS = 1 << 12 };
