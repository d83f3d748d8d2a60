"""Prints point_scale_signed of signed_swap.h. signed_swap.c explains the method.

It uses only 16 x 16-bit products, so it suits both multipliers. An access to the multiplier takes three
cycles, which is as long as such a product does.
"""

from cpux import Routine
from multiplier import DEFINITIONS

RESULT = ["&RESLO", "&RESHI"]


def multiply(code: Routine, mode: str, x: str, y: str) -> None:
    code.op("mov", x, f"&{mode}")
    code.op("mov", y, "&OP2")


def make_factor(code: Routine) -> tuple[str, str]:
    """Rotates the share word, and returns the registers of c and m.

    r12 points to the point and r13 to the word, and r14 is `middle`. It frees the last two, overwrites the
    multiplier, and takes 97 cycles.
    """
    rho = "r14"
    code.op("and", "#0x7ff", rho)
    code.op("bis", "#0x801", rho)
    m, x, y, n = (code.load(f"{offset}(r12)") for offset in (16, 14, 12, 10))
    code.halve(m)
    code.op("add", "#0x4000", m)
    c = code.load(m)

    def add_twice(mnemonic: str, value: str) -> None:
        """c += 2 rho value, or -=. No register holds 2 rho: a skip could zero it, and fix the sign."""
        multiply(code, "MPY", rho, value)
        for _ in range(2):
            code.op(mnemonic, RESULT[0], c)

    add_twice("sub", x)
    code.op("sub", rho, c)
    add_twice("sub", y)

    code.comment("the top bit of n reaches the carry in a sum of two words whose lower bits are random")
    blinded, addend, cover = (code.load(f"{offset}(r12)") for offset in (18, 20, 22))
    code.halve(blinded)
    code.op("bis", "#0x8000", addend)
    code.op("bic", "#0x4000", addend)
    code.op("mov", "@r13", n)
    code.op("mov", "24(r12)", cover)
    for step in (
        [("xor", n, blinded)],
        [("bic", "#0x4000", blinded), ("add", blinded, addend)],
        [("addc", n, n)],
    ):
        code.op("bis", cover, cover)  # This puts a random word on the buses, and keeps the carry.
        for instruction in step:
            code.op(*instruction)
    code.op("addc", y, x)
    code.op("mov", y, "12(r12)")
    code.op("mov", n, "0(r13)")
    code.op("mov", y, "12(r12)")
    for register in (n, blinded, addend):
        code.op("mov", cover, register)
    add_twice("add", x)
    code.release("r13", rho, x, y, n, blinded, addend, cover)
    return c, m


def scale_coordinate(code: Routine, c: str, m: str) -> None:
    """Multiplies the element at r12 by c - m.

    It overwrites three free registers and the multiplier, and takes 458 cycles.
    """
    carry, word = code.load("#0"), code.take()

    def add_products(place: int) -> None:
        """The multiplier's sum becomes c a + m ~a, for the word a at this place."""
        code.op("mov", f"{2 * place}(r12)", word)
        multiply(code, "MPY", c, word)
        code.op("xor", "#-1", word)
        multiply(code, "MAC", m, word)

    def scale_word(place: int) -> None:
        add_products(place)
        code.op("add", RESULT[0], carry)
        code.op("mov", carry, f"{2 * place}(r12)")
        code.op("mov", RESULT[1], carry)
        code.op("addc", "#0", carry)

    for place in (14, 15):
        scale_word(place)
    top = code.load("30(r12)")

    code.comment("the lowest word takes 19 times what lies above bit 254, less 37 m")
    add_products(0)
    multiply(code, "MAC", carry, "#38")
    code.op("mov", "#0", word)
    code.chain("add", [top, word], [top, word])
    code.halve(top)
    multiply(code, "MAC", word, "#19")
    code.op("mov", RESULT[0], word)
    code.op("mov", RESULT[1], carry)
    multiply(code, "MPY", m, "#37")
    code.chain("sub", RESULT, [word, carry])
    code.op("mov", word, "0(r12)")

    for place in range(1, 14):
        scale_word(place)
    code.chain("add", [carry], ["28(r12)", top])
    code.op("mov", top, "30(r12)")


def point_scale_signed() -> str:
    code = Routine("void point_scale_signed(point *r, share_word *word, unsigned middle)", arguments=3)
    c, m = make_factor(code)
    with code.loop(2):
        scale_coordinate(code, c, m)
        code.op("add", "#32", "r12")
    return code.text()


print(DEFINITIONS + point_scale_signed())
