"""Prints point_scale_signed of signed_swap.h. signed_swap.c explains the method."""

from avr_writer import PRODUCT, Writer

NAME = "point_scale_signed"
CYCLES = {NAME: (1820, 1751)}


def make_factor(asm: Writer) -> tuple[list[str], list[str]]:
    """Rotates the share word, and returns the registers of c and m.

    Z points to the point, r22 to the word, and r20 is `middle`. It overwrites r0, r1, r16 to r27 and the
    flags, and takes 85 cycles on the XMEGA.
    """
    rho, c, m = asm.claim("r20", "r21"), asm.claim("r24", "r25"), asm.claim("r16", "r17")
    n, positive, x, y = asm.claim("r18", "r19", "r22", "r23")
    cover, other = asm.take(), asm.take()

    def add_twice(first: str, value: str) -> None:
        """c += 2 rho value, or -=. No register holds 2 rho: a skip could zero it, and fix the sign."""
        for i in (0, 1):
            asm("mul", value, rho[i])
            for _ in range(2):
                asm.chain(first, c[i:], PRODUCT)

    asm("movw", "r26", "r22")
    asm("ori", rho[0], 1)
    asm("andi", rho[1], 7)
    asm("ori", rho[1], 8)
    for offset, register in enumerate([x, y, positive, n, *m], 12):
        asm("ldd", register, f"Z+{offset}")
    asm("lsr", m[1])
    asm("subi", m[1], -0x40 & 0xFF)
    asm.note("x + y + 1 fits a byte, and y is not 0, so that a skip of their addition gives no valid sign")
    asm("lsr", x)
    asm("lsr", y)
    asm("ori", y, 0x10)
    asm("ori", positive, 0xC0)
    asm("movw", c[0], m[0])
    add_twice("sub", x)
    asm.chain("sub", c, rho)
    add_twice("sub", y)

    asm.note("the instructions around each use of n put random bytes on the buses")
    asm("ldd", cover, "Z+18")
    asm("ld", n, "X")
    asm("ldd", other, "Z+19")
    asm("mul", cover, other)
    asm.note("the sign of this product, which is the top bit of n, goes to the carry and to no register")
    asm("fmulsu", n, positive)
    asm("eor", cover, other)
    asm("rol", n)
    asm("eor", cover, other)
    asm("adc", x, y)
    asm("mul", other, cover)
    asm("std", "Z+19", other)
    asm("st", "X", n)
    asm("std", "Z+19", other)
    asm("mov", n, cover)
    add_twice("add", x)
    asm.free(*rho, n, positive, x, y, cover, other)
    return c, m


def scale_coordinate(asm: Writer, c: list[str], m: list[str]) -> None:
    """Multiplies the element at Z by c - m, and moves Z past it.

    It overwrites r0, r1, five free registers and the flags, and takes 817 cycles on the XMEGA.
    """
    total, byte = [asm.take() for _ in range(3)], asm.take(upper=True)

    def add_product(first: str, factor: list[str]) -> None:
        for i in (1, 0):
            asm("mul", byte, factor[i])
            asm.chain(first, total[i:], PRODUCT)

    def scale_byte(less: int = 0) -> None:
        """The low byte of total + c a + m ~a - less m replaces the byte a at Z. The rest is the new total."""
        asm("ld", byte, "Z")
        add_product("add", c)
        asm("com", byte)
        add_product("add", m)
        if less:
            asm("ldi", byte, less)
            add_product("sub", m)
        asm("st", "Z+", total[0])
        asm("clr", total[0])
        total.append(total.pop(0))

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
