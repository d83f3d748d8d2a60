"""Prints the field arithmetic. A product is one level of subtractive Karatsuba over those of avr_products.py.

With B = 2^(8 HALF), the halves of L = a0 b0, H = a1 b1 and M = (a0 - a1)(b0 - b1), and T = L1 + H0:

    a b = L0 + B (T + L0 - M0) + B^2 (T + H1 - M1) + B^3 H1.
"""

import avr_modular
from avr_counting import CountingWriter
from avr_frame import enter, point_into_frame, store_difference
from avr_modular import SIZE
from avr_montgomery import reduce_and_leave
from avr_products import absolute_difference, karatsuba, scan, square, store
from avr_writer import Pointer, Writer

HALF = SIZE // 2
# The stack frame. The product takes the place of L and H.
L0, L1, H0, H1, M = range(0, 5 * HALF, HALF)
DIFFERENCES = M + SIZE

FREE, LENT = 23, 4
"""The registers r3 to r25, and those of X and Z, which a product can have once its operands are loaded."""
SCANS = SIZE + 3 <= FREE + LENT
"""Whether two halves fit beside a column's sum. A second level of Karatsuba is then the slower way."""
KEEPS_POINTERS = SIZE + 3 <= FREE
SQUARES_WHOLE = SIZE + 5 <= FREE + LENT


def load(operand: Pointer, length: int = HALF) -> list[str]:
    return [operand.load() for _ in range(length)]


def scan_halves(asm: Writer, operands: list[Pointer], *, of_differences: bool) -> None:
    """Multiplies the next halves, or else makes |M| and pushes the masks of its factors' signs."""
    factors = []
    for operand in operands:
        factors.append(load(operand))
        if of_differences:
            mask = absolute_difference(asm, factors[-1], operand)
            asm.save([mask])
            asm.free(mask)
        if of_differences or not KEEPS_POINTERS:
            asm.free(*operand.registers)
    scan(asm, *factors)


def three_products(asm: Writer, frame: Pointer) -> None:
    """Writes L, H and |M| for the operands at X and Z, and pushes the masks of the two differences' signs."""
    operands = [Pointer(asm, "X"), Pointer(asm, "Z")]
    pointers = [register for operand in operands for register in operand.registers]
    for offset in (0, HALF):
        asm.note("H" if offset else "L")
        asm.reset(zero="r2")
        asm.save([] if KEEPS_POINTERS else pointers)
        for operand in operands:
            operand.seek(offset)
        if SCANS:
            scan_halves(asm, operands, of_differences=False)
        else:
            karatsuba(asm, HALF)
        if not KEEPS_POINTERS:
            asm.restore(pointers)
            operands = [Pointer(asm, "X"), Pointer(asm, "Z")]

    asm.note("|M|")
    asm.reset(zero="r2")
    frame.offset = M
    if SCANS:
        for operand in operands:
            operand.seek(0)
        scan_halves(asm, operands, of_differences=True)
    else:
        frame.seek(DIFFERENCES)
        asm.save([store_difference(asm, operand, frame, HALF) for operand in operands])
        point_into_frame(asm, frame, "X", DIFFERENCES)
        point_into_frame(asm, frame, "Z", DIFFERENCES + HALF)
        frame.seek(M)
        karatsuba(asm, HALF)
    frame.offset += SIZE


def three_squares(asm: Writer, frame: Pointer) -> None:
    """Writes L, H and M for the operand at X."""
    operand = Pointer(asm, "X")
    for offset, name in ((0, "L"), (HALF, "H"), (0, "M")):
        asm.note(name)
        asm.reset(zero="r2")
        operand.seek(offset)
        x = load(operand)
        if name == "M":
            absolute_difference(asm, x, operand)
        square(asm, x)
        frame.offset += SIZE


def recombine(asm: Writer, frame: Pointer, *, is_square: bool) -> None:
    """Turns L, H and |M| into the product. Unless it is a square, the signs are on the stack."""
    asm.reset(zero="r2")
    m, out = point_into_frame(asm, frame, "X", M), point_into_frame(asm, frame, "Z", L1)
    subtract, carries = asm.take(), asm.take()
    if is_square:
        asm("clr", carries)
    else:
        asm.note("to subtract |M|, add its complement and a carry")
        asm.restore([subtract, "r0"])
        asm("eor", subtract, "r0")
        asm("com", subtract)
        asm("mov", carries, subtract)

    def take_m(register: str) -> None:
        m.load(into="r0")
        if not is_square:
            asm("eor", "r0", subtract)
        asm("sbc" if is_square else "adc", register, "r0")

    asm.note("T = L1 + H0; its carry counts at both B^2 and B^3")
    t = load(out)
    for i, register in enumerate(t):
        asm("adc" if i else "add", register, out.load(into="r0"))
    t_carry = asm.cleared()
    asm("adc", t_carry, asm.zero)

    asm.note("T + L0 - M0; the two carries take turns to wait at the ends of a register")
    frame.seek(L0)
    out.seek(L1)
    width = FREE - HALF - len([subtract, carries, t_carry])
    for start in range(0, HALF, width):
        asm(*(("ror", carries) if start else ("clc",)))
        block = load(frame, min(width, HALF - start))
        asm.chain("adc", block, t[start:])
        asm("rol", carries)
        for register in block:
            take_m(register)
            store(asm, out, register)

    asm.note("T - M1 + H1, and H1 with the signed sum of all carries")
    for register in t:
        take_m(register)
    top, extension = subtract, asm.take()
    asm(*(("sbc", top, top) if is_square else ("adc", top, asm.zero)))
    asm.chain("add", t, [t_carry])
    asm("adc", top, t_carry)
    asm("mov", extension, top)
    asm("lsl", extension)
    asm("sbc", extension, extension)
    frame.seek(H1)
    asm("lsr", carries)
    upper = []
    for register in t:
        upper.append(frame.load())
        asm("adc", register, upper[-1])
        store(asm, out, register)
    asm.chain("adc", upper, [top] + [extension] * HALF)
    store(asm, out, *upper)


def fe_mul(asm: CountingWriter) -> None:
    with asm.symbol("fe_mul", "void fe_mul(fe *r, const fe *a, const fe *b)", public=True):
        frame_size = DIFFERENCES if SCANS else DIFFERENCES + SIZE
        frame = enter(asm, frame_size, L0)
        asm("movw", "r30", "r20")
        three_products(asm, frame)
        recombine(asm, frame, is_square=False)
        reduce_and_leave(asm, frame, frame_size)


def fe_sqr(asm: CountingWriter) -> None:
    with asm.symbol("fe_sqr", "void fe_sqr(fe *r, const fe *a)", public=True):
        frame_size = M if SQUARES_WHOLE else DIFFERENCES
        frame = enter(asm, frame_size, L0)
        if SQUARES_WHOLE:
            x = load(Pointer(asm, "X"), SIZE)
            asm.free("r26", "r27", "r30", "r31")
            square(asm, x)
            frame.offset = M
        else:
            three_squares(asm, frame)
            recombine(asm, frame, is_square=True)
        reduce_and_leave(asm, frame, frame_size)


asm = CountingWriter("xmega", "atmega")
fe_mul(asm)
fe_sqr(asm)
avr_modular.write(asm)
print("\n".join(asm.lines))
