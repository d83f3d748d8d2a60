"""Prints point_scale_signed of signed_swap.h. signed_swap.c explains the method.

It uses only 16 x 16-bit products, so it suits both multipliers. An access to the multiplier takes three
cycles, which is as long as such a product does.
"""

from cpux import Routine
from multiplier import DEFINITIONS
from signed import RESULT, make_factor, masked_product, multiply, store_low_word


def on_multiplier(code: Routine, mnemonic: str, c: str, rho: str, value: str) -> None:
    multiply(code, "MPY", rho, value)
    for _ in range(2):
        code.op(mnemonic, RESULT[0], c)


def scale_coordinate(code: Routine, c: str, m: str) -> None:
    """Multiplies the element at r12 by c - m.

    It overwrites three free registers and the multiplier, and takes 458 cycles.
    """
    carry, word = code.load("#0"), code.take()

    def scale_word(place: int) -> None:
        masked_product(code, f"{2 * place}(r12)", word, c, m)
        store_low_word(code, carry, f"{2 * place}(r12)")

    for place in (14, 15):
        scale_word(place)
    top = code.load("30(r12)")

    code.comment("the lowest word takes 19 times what lies above bit 254, less 37 m")
    masked_product(code, "0(r12)", word, c, m)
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
    c, m = make_factor(code, on_multiplier)
    with code.loop(2):
        scale_coordinate(code, c, m)
        code.op("add", "#32", "r12")
    return code.text()


print(DEFINITIONS + point_scale_signed())
