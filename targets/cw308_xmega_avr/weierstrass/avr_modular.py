"""fe_add and fe_sub. Like the reduction, they find a value from -p to p - 1, and add p if it is negative."""

from collections.abc import Callable
from typing import TypeVar

from avr_linear import point_cswap, pointers
from avr_writer import Writer
from prime import BITS, PRIME, digits

SIZE = BITS // 8
PRIME_BYTES = digits(PRIME, 8)
BLOCK = 7
"""The bytes that fit beside the carries in r18 to r25, which C does not expect to be saved."""

Register = TypeVar("Register")


def masked_prime(
    write: Callable[[str, str, Register | int], None], index: int, mask: Register, spare: str
) -> Register | str:
    """The register with a byte of p & mask. It needs r1 = 0, may load `spare`, and keeps the carry."""
    byte = PRIME_BYTES[index]
    if byte in (0, 0xFF):
        return mask if byte else "r1"
    write("ldi", spare, byte)
    write("and", spare, mask)
    return spare


def add_or_subtract(asm: Writer, operation: str) -> None:
    """The first pass goes to r, apart from its last block. The second pass corrects it there."""
    with_carry = {"add": "adc", "sub": "sbc"}[operation]
    with asm.function(f"fe_{operation}", f"void fe_{operation}(fe *r, const fe *a, const fe *b)"):
        r, a, b = pointers(asm)
        mask, *x = asm.claim(*(f"r{18 + i}" for i in range(1 + BLOCK)))
        if operation == "add":
            asm.note("a + b - p; the carry and the borrow take turns to wait at the ends of a register")
            asm("clr", mask)
        for end in reversed(range(SIZE, 0, -BLOCK)):
            block = dict(zip(range(max(0, end - BLOCK), end), x, strict=False))
            for i, register in block.items():
                asm(with_carry if i else operation, a.load(into=register), b.load(into="r0"))
            if operation == "add":
                asm("rol", mask)
                for i, register in block.items():
                    asm("sbci", register, PRIME_BYTES[i])
            if end < SIZE:
                for register in block.values():
                    r.store(register)
                if operation == "add":
                    asm("ror", mask)
        asm("sbc", mask, asm.zero if operation == "add" else mask)

        asm.note("add p if that is negative")
        r.seek(0)
        for i in range(SIZE):
            if i not in block:
                asm("ld", "r0", "X")
            register = block.get(i, "r0")
            asm("adc" if i else "add", register, masked_prime(asm, i, mask, "r30"))
            r.store(register)


def write(asm: Writer) -> None:
    add_or_subtract(asm, "add")
    add_or_subtract(asm, "sub")
    point_cswap(asm, SIZE)
