/* The memory functions that C code and the compiler call. They are weak, so that a target or
 * outside code can bring its own. */
#include <stdint.h>
#include <string.h>

#define WEAK __attribute__((weak))

WEAK void *memcpy(void *to, const void *from, size_t size)
{
    uint8_t *target = to;
    const uint8_t *source = from;
    while (size--)
        *target++ = *source++;
    return to;
}

WEAK void *memmove(void *to, const void *from, size_t size)
{
    uint8_t *target = to;
    const uint8_t *source = from;
    if ((uintptr_t)to - (uintptr_t)from >= size) {
        while (size--)
            *target++ = *source++;
    } else {
        while (size--)
            target[size] = source[size];
    }
    return to;
}

WEAK void *memset(void *to, int byte, size_t size)
{
    uint8_t *target = to;
    while (size--)
        *target++ = (uint8_t)byte;
    return to;
}

/* Stops at the first difference, as a C library's does: `cw timing` must see what would ship. */
WEAK int memcmp(const void *a, const void *b, size_t size)
{
    for (const uint8_t *left = a, *right = b; size--; left++, right++)
        if (*left != *right)
            return *left - *right;
    return 0;
}

WEAK size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

#ifdef __ARM_EABI__
/* Arm's compilers call these names, with a suffix where they know the alignment. */
#define AEABI(name, parameters, call)          \
    WEAK void name parameters { call; }        \
    WEAK void name##4 parameters { call; }     \
    WEAK void name##8 parameters { call; }

AEABI(__aeabi_memcpy, (void *to, const void *from, size_t size), memcpy(to, from, size))
AEABI(__aeabi_memmove, (void *to, const void *from, size_t size), memmove(to, from, size))
AEABI(__aeabi_memset, (void *to, size_t size, int byte), memset(to, byte, size))
AEABI(__aeabi_memclr, (void *to, size_t size), memset(to, 0, size))
#endif
