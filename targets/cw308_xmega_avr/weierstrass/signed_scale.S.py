"""Prints signed_factor and fe_scale_masked of signed_swap.h."""

from avr_counting import CountingWriter
from avr_signed import add_masked_product, make_factor, store_lowest
from prime import BITS


def signed_factor(asm: CountingWriter) -> None:
    prototype = "factor_pair signed_factor(fe *noise, share_word *word, unsigned middle)"
    with asm.function("signed_factor", prototype, uses_y=False):
        asm("movw", "r30", "r24")
        c, m = make_factor(asm)
        asm("movw", "r22", c[0])
        asm("movw", "r24", m[0])
        asm("clr", "r1")


def fe_scale_masked(asm: CountingWriter) -> None:
    prototype = "unsigned fe_scale_masked(fe *r, const fe *a, unsigned c, unsigned m)"
    with asm.function("fe_scale_masked", prototype, uses_y=False):
        asm("movw", "r30", "r24")
        asm("movw", "r26", "r22")
        c, m = asm.claim("r20", "r21"), asm.claim("r18", "r19")
        *total, byte = asm.claim("r22", "r23", "r24", "r25")
        asm.zero = asm.cleared()
        asm("movw", total[0], m[0])
        asm("clr", total[2])
        for _ in range(BITS // 8):
            asm("ld", byte, "X+")
            add_masked_product(asm, total, byte, c, m)
            store_lowest(asm, total)
        asm("mov", "r25", total[1])
        asm("mov", "r24", total[0])
        asm("clr", "r1")


asm = CountingWriter("xmega", "atmega")
signed_factor(asm)
fe_scale_masked(asm)
print("\n".join(asm.lines))
