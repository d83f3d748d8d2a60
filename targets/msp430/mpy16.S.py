"""Prints the field arithmetic for the 16-bit multiplier."""

from arithmetic import field_assembly

print(field_assembly(limb=1))
