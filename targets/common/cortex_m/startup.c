/* The vector table and the reset handler of every Cortex-M board. */
#include <stdint.h>

extern uint32_t __data_load[], __data_start[], __data_end[], __bss_start[], __bss_end[], __stack_top[];

int main(void);
void reset_handler(void);

/* A fault stops the board, and the host sees no reply. */
static void halt(void)
{
    for (;;) {
    }
}

void reset_handler(void)
{
    /* Volatile, or the compiler would call memcpy and memset, which may not be linked. */
    const uint32_t *source = __data_load;
    for (volatile uint32_t *word = __data_start; word < __data_end; word++) {
        *word = *source++;
    }
    for (volatile uint32_t *word = __bss_start; word < __bss_end; word++) {
        *word = 0;
    }
    main();
    halt();
}

/* No interrupt is ever enabled, and the M4's other faults become hard faults, so four entries suffice. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {__stack_top, reset_handler, halt, halt};
