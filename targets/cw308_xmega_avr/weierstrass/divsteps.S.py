"""Prints the inner routines of gcd.h. The multiple of p that clears a lowest byte enters term by term."""

from itertools import groupby

from avr_writer import Writer
from prime import BITS, terms

SIZE = BITS // 8
SUMS = {"first_multiple": ["r24", "r25", "r26"], "second_multiple": ["r14", "r15", "r27"]}
"""FIRST and SECOND of divsteps.inc."""
TERMS = {shift // 8: (sign, 1 << shift % 8) for shift, sign in terms().items()}
"""The sign and the factor of each power of two in p, by its byte."""


def add_multiples(asm: Writer, column: int) -> None:
    sign, factor = TERMS[column]
    for multiple, total in SUMS.items():
        if column == 0:
            asm("mov", multiple, total[0])
            if sign > 0:
                asm("neg", multiple)
        if factor > 1:
            asm("ldi", "constant", factor)
            asm("mul", multiple, "constant")
        asm.chain("add" if sign > 0 else "sub", total, ["r0", "r1"] if factor > 1 else [multiple])


def write(asm: Writer) -> None:
    asm.zero = "zero"
    asm.lines += [f"#define WIDE_BYTES {SIZE + 1}", '#include "divsteps.inc"', "", "begin_transform"]
    asm("column", "fmulsu", 0)
    add_multiples(asm, 0)
    asm("shift_down", "FIRST")
    asm("shift_down", "SECOND")
    for term, columns in groupby(range(1, SIZE), key=lambda column: column if column in TERMS else None):
        asm("ldi", "counter", len(list(columns)))
        asm.lines.append("1:  column fmulsu, 1")
        if term:
            add_multiples(asm, term)
        asm("store_column")
        asm("dec", "counter")
        asm("brne", "1b")
    asm("column", "fmuls", 1)
    add_multiples(asm, SIZE)
    asm.lines.append("end_transform")


asm = Writer(compact=False, cycles={})
write(asm)
print("\n".join(asm.lines))
