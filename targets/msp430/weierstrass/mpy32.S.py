"""Prints the field arithmetic for the 32-bit multiplier."""

from multiplier import DEFINITIONS
from routines import field_assembly
from scans import Wide

print(DEFINITIONS + field_assembly(Wide.timings, Wide))
