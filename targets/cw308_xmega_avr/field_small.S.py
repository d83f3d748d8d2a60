"""Prints the field arithmetic, with loops and subroutines."""

import avr_linear
import avr_multiply
from avr_writer import Writer

CYCLES = {
    "fe_mul": (5263, 5093),
    "fe_sqr": (3581, 3432),
    "fe_add": (321, 289),
    "fe_sub": (321, 289),
    "fe_mul_a24_add": (781, 739),
    "fe_reduce": (603, 541),
    "point_cswap": (894, 766),
}

asm = Writer(compact=True, cycles=CYCLES)
avr_multiply.write(asm)
avr_linear.write(asm)
print("\n".join(asm.lines))
