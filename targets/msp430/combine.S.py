"""Prints the inner loop of the inversion. p is 2^(15 * 17) - 19."""

from combination import combine
from multiplier import DEFINITIONS

print(DEFINITIONS + combine(2**255 - 19, limbs=18))
