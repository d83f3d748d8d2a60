"""Prints the field arithmetic for the multiply-accumulate extension of Wenger, Unterluggauer and Werner.

In its mode MUL adds to r2:r1:r0. A product is scanned in strips: some bytes of a stay in registers, and a
window of as many bytes slides along b. Each strip adds to what those before it have left in the frame.
"""

from itertools import pairwise

import avr_modular
from avr_counting import CountingWriter
from avr_frame import enter
from avr_modular import SIZE
from avr_montgomery import reduce_and_leave
from avr_writer import Pointer, Writer

MODE = 0x20
"""The I/O address whose bit 0 switches the mode on."""
MAX_WIDTH = 11
"""A strip, its window and the constant 1 share r3 to r25."""


def strip(asm: Writer, x: list[str], b: Pointer, length: int, out: Pointer, known: int, one: str) -> None:
    """Writes x times the next `length` bytes of b, plus the `known` bytes that are there already.

    The accumulator is zero before and after. Frees x.
    """
    window: dict[int, str] = {}
    for column in range(len(x) + length):
        if column - len(x) in window:
            asm.free(window.pop(column - len(x)))
        if column < known:
            earlier = out.load(out.offset)
            asm("mul", earlier, one)
            asm.free(earlier)
        if column < length:
            window[column] = b.load()
        for place, register in window.items():
            asm("mul", x[column - place], register)
        out.store("r0")
        asm("mov", "r0", "r1")
        asm("mov", "r1", "r2")
        asm("clr", "r2")
    asm.free(*x)


def product(asm: CountingWriter) -> None:
    frame, a, b = enter(asm, 2 * SIZE, 0), Pointer(asm, "X"), Pointer(asm, "Z")
    asm("movw", "r30", "r20")
    one = asm.constant(1)
    asm("clr", "r0")
    asm("out", MODE, one)
    strips = -(-SIZE // MAX_WIDTH)
    for start, end in pairwise(SIZE * i // strips for i in range(strips + 1)):
        asm.note(f"bytes {start} to {end - 1} of a, times b")
        b.seek(0)
        frame.seek(start)
        strip(asm, [a.load() for _ in range(start, end)], b, SIZE, frame, SIZE if start else 0, one)
    asm("out", MODE, "r2")
    reduce_and_leave(asm, frame, 2 * SIZE)


asm = CountingWriter("atmega-mac")
with asm.symbol("fe_mul", "void fe_mul(fe *r, const fe *a, const fe *b)", public=True):
    product(asm)
with asm.symbol("fe_sqr", "void fe_sqr(fe *r, const fe *a)", public=True):
    asm("movw", "r20", "r22")
    product(asm)
avr_modular.write(asm)
print("\n".join(asm.lines))
