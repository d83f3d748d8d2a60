/* Clock, UART and trigger of the CW312T-SAM4S. The registers have the names of Microchip's data sheet. */
#include "hal.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

#define PMC_PCER0 REGISTER(0x400E0410)
#define CKGR_MOR REGISTER(0x400E0420)
#define PMC_MCKR REGISTER(0x400E0430)
#define PMC_SR REGISTER(0x400E0468)
#define UART0_CR REGISTER(0x400E0600)
#define UART0_MR REGISTER(0x400E0604)
#define UART0_SR REGISTER(0x400E0614)
#define UART0_RHR REGISTER(0x400E0618)
#define UART0_THR REGISTER(0x400E061C)
#define UART0_BRGR REGISTER(0x400E0620)
#define EEFC_FMR REGISTER(0x400E0A00)
#define PIOA_PER REGISTER(0x400E0E00)
#define PIOA_PDR REGISTER(0x400E0E04)
#define PIOA_OER REGISTER(0x400E0E10)
#define PIOA_CODR_ADDRESS 0x400E0E34u
#define PIOA_PUER REGISTER(0x400E0E64)
#define PIOA_ABCDSR1 REGISTER(0x400E0E70)
#define PIOA_ABCDSR2 REGISTER(0x400E0E74)
#define WDT_MR REGISTER(0x400E1454)

enum { WATCHDOG_OFF = 1 << 15 };
enum { KEY = 0x37 << 16, BYPASS = 1 << 1, RC_ON = 1 << 3, SELECT_EXTERNAL = 1 << 24 };
enum { MAIN_CLOCK_UNDIVIDED = 1, MASTER_CLOCK_READY = 1 << 3, SELECTION_DONE = 1 << 16 };
enum { UART0_CLOCK = 1 << 8, PIOA_CLOCK = 1 << 11 };
enum { RESET_BOTH = 1 << 2 | 1 << 3, RECEIVER_ON = 1 << 4, TRANSMITTER_ON = 1 << 6, CLEAR_ERRORS = 1 << 8 };
enum { NO_PARITY = 0x800, RECEIVED = 1 << 0, READY_TO_SEND = 1 << 1 };

/* The two UART pins are the other way round on the STM32s. */
enum { TRIGGER = 1 << 7, RX = 1 << 9, TX = 1 << 10 };

/* 7,372,800 Hz / (16 x 230,400 baud). */
enum { BAUD_DIVISOR = 2 };

static void wait_for(uint32_t status)
{
    while (!(PMC_SR & status)) {
    }
}

static void use_scope_clock(void)
{
    /* The chip runs on its RC oscillator until the selection is done. */
    CKGR_MOR = KEY | RC_ON | BYPASS | SELECT_EXTERNAL;
    wait_for(SELECTION_DONE);
    PMC_MCKR = MAIN_CLOCK_UNDIVIDED;
    wait_for(MASTER_CLOCK_READY);
    /* No wait state, and no loop optimization, which NewAE found to misalign traces. */
    EEFC_FMR = 0;
}

void hal_init(void)
{
    /* The watchdog runs from reset, and only the first write here counts. */
    WDT_MR = WATCHDOG_OFF;
    use_scope_clock();
    PMC_PCER0 = UART0_CLOCK | PIOA_CLOCK;

    PIOA_PER = TRIGGER;
    PIOA_OER = TRIGGER;
    PIOA_ABCDSR1 &= ~(uint32_t)(RX | TX); /* both bits clear: peripheral A */
    PIOA_ABCDSR2 &= ~(uint32_t)(RX | TX);
    PIOA_PUER = RX;
    PIOA_PDR = RX | TX;

    UART0_CR = RESET_BOTH | CLEAR_ERRORS;
    UART0_MR = NO_PARITY;
    UART0_BRGR = BAUD_DIVISOR;
    UART0_CR = RECEIVER_ON | TRANSMITTER_ON;
}

uint8_t hal_receive(void)
{
    while (!(UART0_SR & RECEIVED)) {
    }
    return (uint8_t)UART0_RHR;
}

void hal_send(uint8_t byte)
{
    while (!(UART0_SR & READY_TO_SEND)) {
    }
    UART0_THR = byte;
}

void hal_trigger(uint8_t level)
{
    /* The register that sets pins lies one word below the one that clears them. */
    REGISTER(PIOA_CODR_ADDRESS - 4u * level) = TRIGGER;
}
