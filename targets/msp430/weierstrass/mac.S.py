"""Prints the field arithmetic for the multiply-accumulate extension."""

from routines import field_assembly
from scans import Extension

print(field_assembly(Extension.timings, Extension))
