"""Prints point_scale_signed of signed_swap.h. signed_swap.c explains the method."""

from avr_signed import add_masked_product, add_product, make_factor, store_lowest
from avr_writer import PRODUCT, Writer

NAME = "point_scale_signed"
CYCLES = {NAME: (1820, 1751)}


def scale_coordinate(asm: Writer, c: list[str], m: list[str]) -> None:
    """Multiplies the element at Z by c - m, and moves Z past it.

    It overwrites r0, r1, five free registers and the flags, and takes 817 cycles on the XMEGA.
    """
    total, byte = [asm.take() for _ in range(3)], asm.take(upper=True)

    def scale_byte(less: int = 0) -> None:
        """The low byte of total + c a + m ~a - less m replaces the byte a at Z. The rest is the new total."""
        asm("ld", byte, "Z")
        add_masked_product(asm, total, byte, c, m)
        if less:
            asm("ldi", byte, less)
            add_product(asm, "sub", total, byte, m)
        store_lowest(asm, total)

    for register in total:
        asm("clr", register)
    asm("adiw", "r30", 29)
    for _ in range(3):
        scale_byte()
    asm("ld", byte, "-Z")
    asm.chain("add", [byte, *total], [byte, *total])
    asm("lsr", byte)
    asm("st", "Z", byte)
    asm("ldi", byte, 19)
    for i in (2, 1, 0):
        asm("mul", total[i], byte)
        asm("mov", total[i], "r0")
        asm.chain("add", total[i + 1 :], PRODUCT[1:])
    asm("sbiw", "r30", 31)

    scale_byte(less=37)
    scale_byte()
    asm.note("after three bytes the total is back in the same registers")
    with asm.repeat(9, rolled=True):
        for _ in range(3):
            scale_byte()
    for i, register in enumerate(total):
        asm("ld", byte, "Z")
        asm("adc" if i else "add", byte, register)
        asm("st", "Z+", byte)


asm = Writer(compact=False, cycles=CYCLES)
with asm.function(NAME, f"void {NAME}(point *r, share_word *word, unsigned middle)", uses_y=False):
    asm("movw", "r30", "r24")
    factor = make_factor(asm)
    asm.zero = asm.cleared()
    asm("rcall", ".Lcoordinate")
    asm("rcall", ".Lcoordinate")
    asm("rjmp", ".Ldone")
    asm.lines.append(".Lcoordinate:")
    scale_coordinate(asm, *factor)
    asm("ret")
    asm.lines.append(".Ldone:")
    asm("clr", "r1")
print("\n".join(asm.lines))
