/* The C library of outside code, beyond runtime.c. All is weak, so that such code can bring its own. */
#include "errno.h"
#include "stdlib.h"
#include "string.h"

#define WEAK __attribute__((weak))

WEAK int errno;

/* An undefined instruction: the simulator stops here at once, and names this function. */
WEAK _Noreturn void abort(void)
{
#if defined(__arm__)
    __builtin_trap();
#elif defined(__AVR__)
    __asm__ volatile(".short 0x0001");
#else
    __asm__ volatile(".short 0x1380 + 0x20");
#endif
    for (;;) {
    }
}

WEAK _Noreturn void exit(int status)
{
    (void)status;
    abort();
}

WEAK int abs(int value)
{
    return value < 0 ? -value : value;
}

WEAK void explicit_bzero(void *bytes, size_t size)
{
    memset(bytes, 0, size);
}

WEAK void *memchr(const void *bytes, int byte, size_t size)
{
    for (const unsigned char *next = bytes; size--; next++)
        if (*next == (unsigned char)byte)
            return (void *)next;
    return NULL;
}

WEAK int strncmp(const char *a, const char *b, size_t size)
{
    for (; size--; a++, b++)
        if (*a != *b || !*a)
            return (unsigned char)*a - (unsigned char)*b;
    return 0;
}

WEAK int strcmp(const char *a, const char *b)
{
    return strncmp(a, b, (size_t)-1);
}
