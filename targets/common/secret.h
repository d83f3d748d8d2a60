/* Tools for code that must not branch on a value. */
#ifndef SECRET_H
#define SECRET_H

#include <stdint.h>

/* Hides a value from the optimizer, which would otherwise turn a mask back into a branch. */
static inline unsigned opaque(unsigned value)
{
    __asm__("" : "+r"(value));
    return value;
}

/* 0xff if the byte is zero, else 0. */
static inline uint8_t zero_mask(uint8_t byte)
{
    return (uint8_t)(opaque(opaque(byte) - 1u) >> 8);
}

/* Marks a byte as public although it comes from a secret. `cw timing` lists every mark. */
extern volatile uint8_t declassified;
#define declassify(byte) (declassified = (byte), declassified)

#endif
