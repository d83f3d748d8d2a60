/* CW308T-MSP430FR5: clock on HFXIN (PJ.6), UART on P2.0 and P2.1, trigger on P1.1. */
#include "hal.h"

#define BYTE(address) (*(volatile uint8_t *)(address))
#define WORD(address) (*(volatile uint16_t *)(address))

#define SFRIFG1 WORD(0x0102)
#define PM5CTL0 WORD(0x0130)
#define FRCTL0 WORD(0x0140)
#define CSCTL0 WORD(0x0160)
#define CSCTL0_H BYTE(0x0161)
#define CSCTL2 WORD(0x0164)
#define CSCTL3 WORD(0x0166)
#define CSCTL4 WORD(0x0168)
#define CSCTL5 WORD(0x016A)
#define P1OUT BYTE(0x0202)
#define P1DIR BYTE(0x0204)
#define P2SEL0 BYTE(0x020B)
#define P2SEL1 BYTE(0x020D)
#define PJSEL0 WORD(0x032A)
#define PJSEL1 WORD(0x032C)
#define UCA0CTLW0 WORD(0x05C0)
#define UCA0BRW WORD(0x05C6)
#define UCA0MCTLW WORD(0x05C8)
#define UCA0RXBUF WORD(0x05CC)
#define UCA0TXBUF WORD(0x05CE)
#define UCA0IFG WORD(0x05DC)

enum { TRIGGER_PIN = 1, UART_PINS = 0x03, CLOCK_PIN = 0x40, LOCKLPM5 = 0x01 };
enum { OFIFG = 0x02, CRYSTAL_FAULTS = 0x03 };
enum { UCSWRST = 0x01, UCSSEL_SMCLK = 0x80, UCOS16 = 0x01, UCRXIFG = 0x01, UCTXIFG = 0x02 };

static void connect_pins(void)
{
    P1OUT = 0;
    P1DIR |= 1 << TRIGGER_PIN;
    P2SEL1 |= UART_PINS;
    P2SEL0 &= (uint8_t)~UART_PINS;
    PJSEL0 |= CLOCK_PIN;
    PJSEL1 &= (uint16_t)~CLOCK_PIN;
    PM5CTL0 &= (uint16_t)~LOCKLPM5; /* Until now every pin was high-impedance. */
}

static void use_external_clock(void)
{
    FRCTL0 = 0xA500; /* No wait states, which FRAM allows up to 8 MHz. */
    CSCTL0 = 0xA500; /* Unlock. */
    CSCTL4 = 0x1401; /* HFXT bypassed, 4-8 MHz; LFXT off. */
    CSCTL2 = 0x0155; /* MCLK and SMCLK from HFXT, ACLK from the VLO. */
    CSCTL3 = 0;      /* Undivided. */
    do {
        CSCTL5 &= (uint16_t)~CRYSTAL_FAULTS;
        SFRIFG1 &= (uint16_t)~OFIFG;
    } while (SFRIFG1 & OFIFG);
    CSCTL0_H = 0;
}

static void start_uart(void)
{
    UCA0CTLW0 = UCSSEL_SMCLK | UCSWRST;
    UCA0BRW = 2; /* 7,372,800 / (16 * 230,400) */
    UCA0MCTLW = UCOS16;
    UCA0CTLW0 = UCSSEL_SMCLK;
}

void hal_init(void)
{
    connect_pins();
    use_external_clock();
    start_uart();
}

uint8_t hal_receive(void)
{
    while (!(UCA0IFG & UCRXIFG)) {
    }
    return (uint8_t)UCA0RXBUF;
}

void hal_send(uint8_t byte)
{
    while (!(UCA0IFG & UCTXIFG)) {
    }
    UCA0TXBUF = byte;
}

void hal_trigger(uint8_t level)
{
    P1OUT = (uint8_t)(level << TRIGGER_PIN); /* The port has no other output. */
}
