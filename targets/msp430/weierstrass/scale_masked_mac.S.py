"""Prints fe_scale_masked of signed_swap.h for the multiply-accumulate extension.

The extension reads memory only. So c and m go to the stack, and ~a waits in the place of the result.
"""

from cpux import Routine
from prime import BITS
from scans import Extension

code = Routine("unsigned fe_scale_masked(fe *r, const fe *a, unsigned c, unsigned m)", 4, Extension.timings)
low, high, _ = map(code.take, Extension.SUM)
word, factors = code.take(), "r14"
code.op("sub", "#4", "sp")
code.op("mov", "r14", "2(sp)")
code.op("mov", "r15", "0(sp)")
code.op("mov", "r15", low)
code.op("mov", "sp", factors)
code.op("sub", "#2", factors)
code.op("mov", "#1", Extension.MODE)
for _place in range(BITS // 16):
    code.op("mov", "#0", high)
    code.op("add", "#4", factors)
    code.op("mov", "@r13", word)
    code.emit(f"dadd @r13+, {factors}", Extension.CYCLES)
    code.op("xor", "#-1", word)
    code.op("mov", word, "0(r12)")
    code.emit(f"dadd @r12+, {factors}", Extension.CYCLES)
    code.op("mov", low, "-2(r12)")
    code.op("mov", high, low)
code.op("mov", "#0", Extension.MODE)
code.op("add", "#4", "sp")
code.op("mov", low, "r12")
print(code.text())
