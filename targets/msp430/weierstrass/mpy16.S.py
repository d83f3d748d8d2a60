"""Prints the field arithmetic for the 16-bit multiplier. It needs no MSP430X instruction."""

from functools import partial

from montgomery import NEAR_TERMS
from multiplier import DEFINITIONS
from routines import field_assembly
from scans import Narrow

print(DEFINITIONS + field_assembly(Narrow.timings, partial(Narrow, reserve=len(NEAR_TERMS))))
