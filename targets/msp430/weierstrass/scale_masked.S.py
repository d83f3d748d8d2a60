"""Prints fe_scale_masked of signed_swap.h, in 16 x 16-bit products and without MSP430X instructions."""

from cpux import CPUX, SERIES_1, Routine
from multiplier import DEFINITIONS
from prime import BITS
from signed import masked_product, store_low_word

code = Routine("unsigned fe_scale_masked(fe *r, const fe *a, unsigned c, unsigned m)", 4, (CPUX, SERIES_1))
c, m = "r14", "r15"
carry, word = code.load(m), code.take()
for place in range(BITS // 16):
    masked_product(code, "@r13+", word, c, m)
    store_low_word(code, carry, f"{2 * place}(r12)")
code.op("mov", carry, "r12")
print(DEFINITIONS + code.text())
