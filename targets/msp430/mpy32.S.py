"""Prints the field arithmetic for the 32-bit multiplier."""

from arithmetic import field_assembly

print(field_assembly(limb=2))
