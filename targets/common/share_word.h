/* A word of one share of the swap bits, and how C takes a sign from it. */
#ifndef SHARE_WORD_H
#define SHARE_WORD_H

#include <limits.h>
#include <stdint.h>

#include "secret.h"

/* A word of shares is as wide as the core's bus. A wider one would move in parts, and the changes in their
 * weights from one rotation to the next would show the bits that pass between them. */
#ifdef __AVR__
typedef uint8_t share_word;
#else
typedef unsigned share_word;
#endif

/* Rotates *word, and returns mask + rho if the bit that arrives at the bottom is set, else mask - rho. */
static inline unsigned masked_factor(share_word *word, unsigned rho, unsigned mask)
{
    share_word turned = (share_word)(*word << 1 | *word >> (sizeof *word * CHAR_BIT - 1));
    /* The two low bits count 2 or 3, not 0 or 1, so that losing them gives neither sign. */
    unsigned marked = opaque(turned | 2u);

    *word = turned;
    return opaque(mask - 5 * rho + 2 * rho * marked) - 2 * rho * opaque(marked & ~3u);
}

#endif
