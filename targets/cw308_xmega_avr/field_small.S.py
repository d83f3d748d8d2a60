"""Prints the field arithmetic, with loops and subroutines."""

import avr_linear
import avr_multiply
from avr_writer import Writer

CYCLES = {
    "fe_mul": (0, 0),
    "fe_sqr": (0, 0),
    "fe_add": (0, 0),
    "fe_sub": (0, 0),
    "fe_mul_a24_add": (0, 0),
    "fe_reduce": (0, 0),
    "point_cswap": (0, 0),
}

asm = Writer(compact=True, cycles=CYCLES)
avr_multiply.write(asm)
avr_linear.write(asm)
print("\n".join(asm.lines))
