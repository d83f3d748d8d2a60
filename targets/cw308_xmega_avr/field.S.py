"""Prints the field arithmetic, unrolled and inlined."""

import avr_linear
import avr_multiply
from avr_writer import Writer

CYCLES = {
    "fe_mul": (5233, 5066),
    "fe_sqr": (3551, 3405),
    "fe_add": (300, 268),
    "fe_sub": (300, 268),
    "fe_mul_a24_add": (733, 691),
    "fe_reduce": (603, 541),
    "point_cswap": (846, 718),
}

asm = Writer(compact=False, cycles=CYCLES)
avr_multiply.write(asm)
avr_linear.write(asm)
print("\n".join(asm.lines))
