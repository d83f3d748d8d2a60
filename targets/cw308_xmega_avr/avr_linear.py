"""The field operations that take one pass over their operands.

Each finds the top of its result first and cuts it at bit 255. What was cut off enters at the bottom,
times 19, and the pass's last carry lands in the room that the cut has made.
"""

from avr_writer import PRODUCT, Pointer, Writer


def pointers(asm: Writer) -> tuple[Pointer, Pointer, Pointer]:
    """r, a and b, from the registers in which C passes them."""
    found = Pointer(asm, "X"), Pointer(asm, "Y"), Pointer(asm, "Z")
    for pointer, argument in zip(found, ("r24", "r22", "r20"), strict=True):
        asm("movw", pointer.registers[0], argument)
    return found


def add_or_subtract(asm: Writer, operation: str) -> None:
    with asm.function(f"fe_{operation}", f"void fe_{operation}(fe *r, const fe *a, const fe *b)"):
        r, a, b = pointers(asm)
        top, carry = a.load(31, into=asm.take(upper=True)), asm.cleared()
        asm(operation, top, b.load(31, into="r0"))
        asm("rol", carry)
        if operation == "add":
            asm("lsl", top)
            asm("rol", carry)
            asm("lsr", top)
        else:
            asm.note("add p, 2p or 3p, as needed to set bit 255, which then covers any borrow")
            asm("cpi", top, 0x80)
            asm("rol", carry)
            asm("ori", top, 0x80)
        nineteen = asm.constant(19)
        asm("mul", carry, nineteen)
        asm("mov", carry, "r0")
        asm("clr", "r1")
        asm.free(nineteen)

        def block(length: int) -> None:
            """Three terms can carry 2, so the carry between blocks is a number."""
            x = [a.load() for _ in range(length)]
            asm.chain(operation, x, [carry])
            asm("clr", carry)
            asm("rol", carry)
            for i, register in enumerate(x):
                asm({"add": "adc", "sub": "sbc"}[operation] if i else operation, register, b.load(into="r0"))
                r.store(register)
            asm("adc", carry, asm.zero)
            asm.free(*x)

        block(1)
        length = 5 if asm.compact else 6
        with asm.repeat(30 // length):
            block(length)
        asm(operation, top, carry)
        r.store(top)


def fe_mul_a24_add(asm: Writer) -> None:
    with asm.function("fe_mul_a24_add", "void fe_mul_a24_add(fe *r, const fe *a, const fe *b)"):
        r, a, b = pointers(asm)
        asm.note("121666 = 0x01DB42")
        low, high = asm.constant(0x42), asm.constant(0xDB)
        x, y, asm.zero = asm.claim("r17", "r15", "r14")
        carry, spare = [*asm.take_pair(), *asm.claim("r13")], [*asm.take_pair(), *asm.claim("r24")]
        asm("clr", asm.zero)
        for register in carry:
            asm("clr", register)

        def scan(length: int) -> None:
            with asm.repeat(length // 2):
                for old, new in ((carry, spare), (spare, carry)):
                    asm("mul", a.load(into=x), high)
                    asm("movw", new[0], "r0")
                    asm("mul", x, low)
                    asm("clr", new[2])
                    asm.chain("add", ["r0", *new], [b.load(into=y), "r1", x])
                    asm.chain("add", ["r0", *new], old)
                    r.store("r0")

        for pointer in (r, a, b):
            asm("adiw", pointer.registers[0], 28)
        scan(4)
        asm("ld", x, "-X")
        asm.chain("add", [x, *carry], [x, *carry])
        asm("lsr", x)
        r.store(x)
        asm("ldi", x, 19)
        for i in (2, 1, 0):
            asm("mul", carry[i], x)
            asm("mov", carry[i], "r0")
            asm.chain("add", carry[i + 1 :], PRODUCT[1:])
        for pointer in (r, a, b):
            asm("sbiw", pointer.registers[0], 32)
        scan(28)
        for i, register in enumerate([*carry, asm.zero]):
            asm("ld", x, "X")
            asm("adc" if i else "add", x, register)
            r.store(x)
        asm("clr", "r1")


def fe_reduce(asm: Writer) -> None:
    with asm.function("fe_reduce", "void fe_reduce(fe *r)", uses_y=False):
        asm.claim("r24", "r25")
        x, term = asm.take(), asm.take(upper=True)
        for operation, with_carry in (("add", "adc"), ("sub", "sbc")):
            asm("movw", "r30", "r24")
            asm("ldd", x, "Z+31")
            asm("lsl", x)
            asm("sbc", term, term)
            asm("lsr", x)
            asm("std", "Z+31", x)
            if operation == "add":
                asm.note("fold bit 255 and add 19, which sets that bit again just if r >= p")
                asm("andi", term, 19)
                asm("subi", term, -19 & 0xFF)
            else:
                asm.note("drop that bit, or else take the 19 back")
                asm("com", term)
                asm("andi", term, 19)
            asm("clc")
            with asm.repeat(32, rolled=True):
                asm("ld", x, "Z")
                asm(with_carry, x, term)
                asm("st", "Z+", x)
                asm("clr", term)


def point_cswap(asm: Writer, size: int) -> None:
    """For points of `size` bytes."""
    with asm.function("point_cswap", "void point_cswap(point *p, point *q, unsigned swap)", uses_y=False):
        asm("movw", "r26", "r24")
        asm("movw", "r30", "r22")
        (mask,) = asm.claim("r20")
        asm("andi", mask, 1)
        asm("neg", mask)
        x, y = asm.take(), asm.take()
        with asm.repeat(size // 4):
            for _ in range(4):
                asm("ld", x, "X")
                asm("ld", y, "Z")
                asm("mov", "r0", x)
                asm("eor", "r0", y)
                asm("and", "r0", mask)
                asm("eor", x, "r0")
                asm("eor", y, "r0")
                asm("st", "X+", x)
                asm("st", "Z+", y)
        asm.note("SUB clears the flags too")
        for register in (mask, "r21", x, y, "r0"):
            asm("sub", register, register)


def write(asm: Writer) -> None:
    add_or_subtract(asm, "add")
    add_or_subtract(asm, "sub")
    fe_mul_a24_add(asm)
    fe_reduce(asm)
    point_cswap(asm, 64)
