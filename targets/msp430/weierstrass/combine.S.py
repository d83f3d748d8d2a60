"""Prints the inner loop of the inversion, and the two constants that invert.c starts from."""

from combination import LIMB_BITS, combine
from multiplier import DEFINITIONS
from prime import BITS, PRIME
from scans import Narrow

LIMBS = (BITS + 4) // LIMB_BITS + 1  # Those of invert.c, and the signed one.


def wide(name: str, number: int) -> str:
    limbs = ", ".join(f"{number >> LIMB_BITS * limb & (1 << LIMB_BITS) - 1:#x}" for limb in range(LIMBS))
    return f'    .section .rodata.{name},"a"\n    .balign 2\n    .global {name}\n{name}:\n    .word {limbs}\n'


print(DEFINITIONS + combine(PRIME, LIMBS, Narrow.timings, centred=True))
print(wide("gcd_prime", PRIME))
print(wide("gcd_numerator", pow(2, 2 * BITS + LIMB_BITS, PRIME)))
