"""Prints the assembly and the constants of invert.c."""

from arm_code import WORDS, routine
from m0_allocator import TIMINGS, assemble
from m0_code import Chain, Code
from prime import BITS, PRIME, digits, terms

BATCH_STEPS = 15
ENOUGH_STEPS = (45907 * BITS + 26313) // 19929
"""From delta = 1/2, this many steps bring any g below p to 0. The bound is Wuille's."""
BATCHES = -(-ENOUGH_STEPS // BATCH_STEPS)
NUMERATOR = pow(2, 2 * BITS - BATCH_STEPS * BATCHES, PRIME)
NUMBER_WORDS = WORDS + 1


def divide() -> Code:
    """Divides both numbers of a pair by 2^15."""
    code = Code()
    source = code.reader(code.arguments[0], 2 * NUMBER_WORDS, 3)
    target = code.writer(code.arguments[0], 3)
    for _ in range(2):
        word = next(source)
        for _ in range(WORDS):
            low, word = code.shift("lsr", word, BATCH_STEPS), next(source)
            target.put(code.update("orrs", low, code.shift("lsl", word, 32 - BATCH_STEPS)))
        target.put(code.shift("asr", word, BATCH_STEPS))
    target.flush()
    return code


def fold() -> Code:
    """Replaces t R by t (R - p) in both numbers of a pair, where t is the signed top word.

    Since t is short, that leaves a top word of -1, 0 or 1.
    """
    code = Code()
    source = code.reader(code.arguments[0], 2 * NUMBER_WORDS, 3)
    target = code.writer(code.arguments[0], 3)
    for _ in range(2):
        *number, top = (next(source) for _ in range(NUMBER_WORDS))
        number.append(code.constant(0))
        sign = code.shift("asr", top, 31)
        for exponent, direction in terms((1 << BITS) - PRIME).items():
            place, bits = divmod(exponent, 32)
            term = [code.shift("lsl", top, bits), code.shift("asr", top, 32 - bits)] if bits else [top]
            term += [sign] * (NUMBER_WORDS - place - len(term))
            number[place:] = Chain(code, direction).run(number[place:], term)
        for word in number:
            target.put(word)
    target.flush()
    return code


print(f"""#define SECOND {4 * NUMBER_WORDS}
#define DIGITS_IN_ROUND {2 if NUMBER_WORDS % 2 else 4}
#include "divsteps.S"
#include "multiply_pair.inc"

    .section .rodata.gcd, "a", %progbits
    .balign 4
    .global gcd_batches, gcd_numerator
gcd_batches:
    .word   {BATCHES}
gcd_numerator:
    .word   {", ".join(map(hex, digits(NUMERATOR, 32)))}""")
print(routine("gcd_divide", "pair *fg", assemble(divide()), TIMINGS))
print(routine("gcd_fold", "pair *de", assemble(fold()), TIMINGS))
