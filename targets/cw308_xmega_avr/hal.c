/* ATxmega128D4: the scope's clock on XTAL1, USARTC0 on PC3 (TX) and PC2 (RX), the trigger on PA0. */
#include "hal.h"

#define REGISTER(address) (*(volatile uint8_t *)(address))

#define CCP 0x34
#define CLK_CTRL 0x40
#define OSC_CTRL REGISTER(0x50)
#define OSC_STATUS REGISTER(0x51)
#define OSC_XOSCCTRL REGISTER(0x52)
#define PORTA_DIRSET REGISTER(0x601)
#define PORTA_OUT REGISTER(0x604)
#define PORTC_DIRSET REGISTER(0x641)
#define PORTC_DIRCLR REGISTER(0x642)
#define PORTC_OUTSET REGISTER(0x645)
#define USART_DATA REGISTER(0x8A0)
#define USART_STATUS REGISTER(0x8A1)
#define USART_CTRLB REGISTER(0x8A4)
#define USART_CTRLC REGISTER(0x8A5)
#define USART_BAUDCTRLA REGISTER(0x8A6)
#define USART_BAUDCTRLB REGISTER(0x8A7)

enum { EXTERNAL_OSCILLATOR = 0x08, EXTERNAL_SOURCE = 0x03, UNLOCK_IO = 0xD8 };
enum { TRIGGER_PIN = 0x01, RX_PIN = 0x04, TX_PIN = 0x08 };
enum { RECEIVED = 0x80, ROOM_TO_SEND = 0x20, RX_AND_TX_ON = 0x18, EIGHT_N_ONE = 0x03 };

static void use_external_clock(void)
{
    OSC_XOSCCTRL = 0;
    OSC_CTRL |= EXTERNAL_OSCILLATOR;
    while (!(OSC_STATUS & EXTERNAL_OSCILLATOR)) {
    }
    /* The unlock lasts four cycles, so the compiler may put nothing between these two stores. */
    __asm__ volatile("out %0, %1\n\tsts %2, %3"
                     :
                     : "I"(CCP), "r"((uint8_t)UNLOCK_IO), "i"(CLK_CTRL), "r"((uint8_t)EXTERNAL_SOURCE)
                     : "memory");
    /* Stops the internal oscillator, which would add noise to the traces. */
    OSC_CTRL = EXTERNAL_OSCILLATOR;
}

void hal_init(void)
{
    use_external_clock();
    PORTA_DIRSET = TRIGGER_PIN;
    PORTC_OUTSET = TX_PIN;
    PORTC_DIRSET = TX_PIN;
    PORTC_DIRCLR = RX_PIN;
    USART_BAUDCTRLB = 0;
    USART_BAUDCTRLA = 1; /* 7,372,800 / (16 (1 + 1)) = 230,400 */
    USART_CTRLC = EIGHT_N_ONE;
    USART_CTRLB = RX_AND_TX_ON;
}

uint8_t hal_receive(void)
{
    while (!(USART_STATUS & RECEIVED)) {
    }
    return USART_DATA;
}

void hal_send(uint8_t byte)
{
    while (!(USART_STATUS & ROOM_TO_SEND)) {
    }
    USART_DATA = byte;
}

void hal_trigger(uint8_t level)
{
    PORTA_OUT = level;
}
