"""What the signed swaps of all curves have in common. ../common/signed_swap.c explains the method."""

from avr_writer import PRODUCT, Writer


def make_factor(asm: Writer) -> tuple[list[str], list[str]]:
    """Rotates the share word, and returns the registers of c and m.

    Z points to 20 random bytes, r22 to the word, and r20 is `middle`. It overwrites r0, r1, r16 to r27 and
    the flags, and takes 85 cycles on the XMEGA.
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


def add_product(asm: Writer, first: str, total: list[str], byte: str, factor: list[str]) -> None:
    """total += byte factor, or -=, where total has three bytes and factor two. It overwrites r0 and r1."""
    for i in (1, 0):
        asm("mul", byte, factor[i])
        asm.chain(first, total[i:], PRODUCT)


def add_masked_product(asm: Writer, total: list[str], byte: str, c: list[str], m: list[str]) -> None:
    """total += c byte + m ~byte. It overwrites the byte, r0 and r1."""
    add_product(asm, "add", total, byte, c)
    asm("com", byte)
    add_product(asm, "add", total, byte, m)


def store_lowest(asm: Writer, total: list[str]) -> None:
    """Moves the total's lowest byte to Z, which steps on. Its register becomes the highest."""
    asm("st", "Z+", total[0])
    asm("clr", total[0])
    total.append(total.pop(0))
