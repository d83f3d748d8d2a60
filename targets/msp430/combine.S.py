"""Prints the inner loop of the inversion: see invert.c.

p is 2^(15 * 17) - 19, so the multiple m p that clears the lowest limb touches only that and the top one.
|left| + |right| is at most 2^15, which keeps every sum within 32 bits.
"""

from cpux import Routine
from multiplier import DEFINITIONS

LIMBS = 18


def combine() -> str:
    code = Routine("void combine(wide *r, const wide pair[2], uint16_t left, uint16_t right)", arguments=4)
    total = low, high = code.load("#0"), code.load("#0")
    second, multiple = code.load("r13"), code.take()
    code.op("add", f"#{2 * LIMBS}", second)

    def multiply(mode: str, x: str, y: str) -> None:
        code.op("mov", x, f"&{mode}")
        code.op("mov", y, "&OP2")

    for limb in range(LIMBS):
        multiply("MPYS", "r14", "@r13+")
        multiply("MACS", "r15", f"@{second}+")
        code.chain("add", ["&RESLO", "&RESHI"], total)
        if limb == 0:
            multiply("MPY", low, f"#{pow(19, -1, 2**15)}")
            code.op("mov", "&RESLO", multiple)
            code.op("bic", "#0x8000", multiple)
            multiply("MPYS", multiple, "#-19")
            code.chain("add", ["&RESLO", "&RESHI"], total)
        if limb == LIMBS - 1:
            code.chain("add", [multiple], total)

        code.op("bit", "#0x8000", low)  # Into the carry, which lasts until the addc.
        if limb > 0:
            code.op("bic", "#0x8000", low)
            code.op("mov", low, f"{2 * (limb - 1)}(r12)")
        code.op("mov", high, low)
        code.op("addc", low, low)
        code.op("subc", high, high)
        code.op("xor", "#-1", high)
    code.op("mov", low, f"{2 * (LIMBS - 1)}(r12)")
    return code.text()


print(DEFINITIONS + combine())
