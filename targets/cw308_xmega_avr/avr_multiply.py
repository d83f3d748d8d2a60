"""fe_mul and fe_sqr: a second level of Karatsuba, whose recombination is merged with the reduction.

With B = 2^128, the halves of L = a0 b0, H = a1 b1 and M = (a0 - a1)(b0 - b1), and T = L1 + H0:

    a b = L0 + B (T + L0 - M0) + B^2 (T + H1 - M1) + B^3 H1,    and B^2 = 38 modulo p.

The top byte is summed first and cut at bit 255, so that one pass from the bottom finishes the result.
"""

from collections.abc import Callable

from avr_frame import enter, leave, point_into_frame, store_difference
from avr_products import multiply128, square128
from avr_writer import PRODUCT, Pointer, Writer

# The stack frame. The sum T + M0 later takes the place of L1.
L0, L1, H0, H1, M, DIFFERENCES, FRAME_SIZE = 0, 16, 32, 48, 64, 96, 128


def _product(asm: Writer, frame: Pointer, write: Callable[[Writer], None], offset: int) -> None:
    frame.seek(offset)
    if asm.compact:
        asm("call", write.__name__)
    else:
        write(asm)
    frame.offset += 32


def fe_mul(asm: Writer) -> None:
    with asm.symbol("fe_mul", "void fe_mul(fe *r, const fe *a, const fe *b)", public=True):
        frame, a, b = enter(asm, FRAME_SIZE, DIFFERENCES), Pointer(asm, "X"), Pointer(asm, "Z")
        asm("movw", "r30", "r20")
        subtract = store_difference(asm, a, frame, 16)
        asm("eor", subtract, store_difference(asm, b, frame, 16))
        asm("com", subtract)
        asm.save([subtract, *a.registers, *b.registers])
        _product(asm, frame, multiply128, L0)
        asm.restore(a.registers + b.registers)
        a.seek(16)
        b.seek(16)
        _product(asm, frame, multiply128, H0)
        point_into_frame(asm, frame, "X", DIFFERENCES)
        point_into_frame(asm, frame, "Z", DIFFERENCES + 16)
        _product(asm, frame, multiply128, M)
        asm("pop", "r25")
        asm("jmp", "recombine")


def fe_sqr(asm: Writer) -> None:
    with asm.symbol("fe_sqr", "void fe_sqr(fe *r, const fe *a)", public=True):
        frame = enter(asm, FRAME_SIZE, DIFFERENCES)
        store_difference(asm, Pointer(asm, "X"), frame, 16)
        _product(asm, frame, square128, L0)
        _product(asm, frame, square128, H0)
        point_into_frame(asm, frame, "X", DIFFERENCES)
        _product(asm, frame, square128, M)
        asm("ldi", "r25", 0xFF)
        asm("jmp", "recombine")


def _two_bytes(
    asm: Writer, out: Pointer, x: list[str], factor: str, carry: list[str], *terms: Callable[[int], str]
) -> list[str]:
    """Stores two bytes of x * factor + carry + terms and returns the next carry. Frees x and `carry`."""
    high = asm.take_pair()
    asm("mul", x[1], factor)
    asm("movw", high[0], "r0")
    asm("mul", x[0], factor)
    asm.free(*x)
    if len(carry) == 2:
        asm.chain("add", PRODUCT, carry)
        asm.chain("add", high, ["r1"])
    else:
        asm.chain("add", ["r0", *high], [*carry, "r1"])
    asm.free(*carry)
    for term in terms:
        pair = [term(out.offset), term(out.offset + 1)]
        asm.chain("add", ["r0", *high], pair)
        asm.free(*pair)
    out.store("r0")
    out.store(high[0])
    asm.free(high[0])
    return high[1:]


def recombine(asm: Writer) -> None:
    """The end of both functions. r25 is 0xFF if |M| is to be subtracted, else 0."""
    with asm.symbol("recombine", "Ends fe_mul and fe_sqr: reduces the three products in their frame."):
        asm.reset(zero="r2")
        subtract, factor, overflow = asm.claim("r25", "r24", "r3")
        asm("ldi", factor, 38)
        frame = Pointer(asm, "Y", DIFFERENCES)
        m = point_into_frame(asm, frame, "X", M)
        t = point_into_frame(asm, frame, "Z", L1)
        frame.seek(L0)

        asm.note("T = L1 + H0; its carry counts at both B^2 and B^3")
        total = [t.load() for _ in range(16)]
        for i, register in enumerate(total):
            asm("adc" if i else "add", register, t.load(into="r0"))
        t_carry = asm.cleared()
        asm("adc", t_carry, asm.zero)
        asm("mov", overflow, t_carry)

        asm.note("T + M0 goes to the frame, T + M1 + H1 stays; to subtract M, add its complement")
        for i, register in enumerate(total + total):
            asm("eor", m.load(into="r0"), subtract)
            if i < 16:
                asm("adc" if i else "add", "r0", register)
                frame.store("r0", L1 + i)
            else:
                asm("adc", register, "r0")
        asm("adc", overflow, subtract)
        for i, register in enumerate(total):
            asm("adc" if i else "add", register, t.load(into="r0"))
        asm("adc", overflow, asm.zero)
        # The overflow weighs 38 B, and the 1 that completes the complement weighs B. The overflow is -1
        # only if all of `total` is ones; the lower half then carries 37 or more, so the sum is not negative.
        asm("mul", overflow, factor)
        asm("sub", "r0", subtract)
        asm("mov", overflow, "r0")

        asm.note("the top byte; what lies above bit 254 enters at the bottom, times 19")
        top = subtract
        asm("mul", frame.load(H1 + 15, into="r0"), factor)
        for offset in (L0 + 15, L1 + 15):
            asm.chain("add", PRODUCT, [frame.load(offset, into=top)])
        asm.chain("add", PRODUCT, PRODUCT)
        asm("mov", top, "r0")
        asm("lsr", top)
        asm("add", "r1", t_carry)
        asm("add", "r1", t_carry)
        asm.free(t_carry)
        nineteen = asm.constant(19)
        asm("mul", "r1", nineteen)
        asm.free(nineteen)
        carry = asm.take_pair()
        asm("movw", carry[0], "r0")

        asm.note("lower half: L0 + 38 (T + M1 + H1)")
        out = Pointer(asm, "Z")
        asm.restore(out.registers)
        for i in range(0, 16, 2):
            carry = _two_bytes(asm, out, total[i : i + 2], factor, carry, lambda _: frame.load())

        asm.note("upper half: L0 + (T + M0) + 38 H1")
        asm("add", carry[0], overflow)
        h1 = point_into_frame(asm, frame, "X", H1)
        frame.seek(L0)
        terms = [lambda at: frame.load(L1 + at - 16), lambda _: frame.load()]
        for _ in range(7):
            carry = _two_bytes(asm, out, [h1.load(), h1.load()], factor, carry, *terms)
        asm("mul", h1.load(), factor)
        asm.chain("add", ["r0", top], [*carry, "r1"])
        for term in terms:
            asm.chain("add", ["r0", top], [term(out.offset)])
        out.store("r0")
        out.store(top)

        leave(asm, frame, FRAME_SIZE)


def write(asm: Writer) -> None:
    fe_mul(asm)
    fe_sqr(asm)
    recombine(asm)
    if asm.compact:
        for product in (multiply128, square128):
            with asm.symbol(product.__name__, "Operands at X and Z, product at Y. Keeps only r2 = 0."):
                product(asm)
                asm("ret")
