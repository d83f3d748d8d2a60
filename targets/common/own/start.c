/* What outside code takes for granted after a reset. */
#include "harness.h"

typedef void (*constructor)(void);

/* A board's linker script that leaves out constructors.ld has none of these. */
extern constructor __constructors_start[] __attribute__((weak)), __constructors_end[] __attribute__((weak)),
    __ctors_stop[] __attribute__((weak));

/* This keeps .data a section of variables, where it holds nothing but the tables. */
__attribute__((section(".data.constructors"), used)) static char nothing[0];

#ifdef __AVR__
/* Compilers refer to these wherever a file has a constructor or a destructor. */
void __do_global_ctors(void) {}
void __do_global_dtors(void) {}
#endif

void harness_start(void)
{
#if defined(__ARM_ARCH_7EM__) && !defined(BOARD_HAS_NO_FPU)
    /* Fast M4 code keeps limbs in the FPU's registers, so CPACR must allow that. */
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20;
    __asm__ volatile("dsb\n isb");
#endif
    /* Volatile, or the compiler would take the bounds for different arrays, which never meet. */
    constructor *volatile start = __constructors_start, *volatile end = __constructors_end;
    constructor *volatile stop = __ctors_stop;
    while (start != end)
        (*start++)();
    while (stop != end)
        (*--stop)();
}
