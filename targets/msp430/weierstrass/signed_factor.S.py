"""Prints signed_factor of signed_swap.h, for every field. Its cycles leave out its three products.

It has no MSP430X instruction, and multiplies as C does, so it runs with the multiplier or with the extension.
"""

from cpux import CPUX, SERIES_1, SERIES_1_MAC, Routine
from signed import make_factor

CALLER_SAVED = ("r11", "r12", "r13", "r14", "r15")


def by_call(code: Routine, mnemonic: str, c: str, rho: str, value: str) -> None:
    assert c not in CALLER_SAVED
    code.op("sub", f"#{2 * len(CALLER_SAVED)}", "sp")
    for place, register in enumerate(CALLER_SAVED):
        code.op("mov", register, f"{2 * place}(sp)")
    code.op("mov", rho, "r12")
    code.op("mov", value, "r13")
    code.emit("call #__mspabi_mpyi_hw", 0)
    for _ in range(2):
        code.op(mnemonic, "r12", c)
    for register in CALLER_SAVED:
        code.op("mov", "@sp+", register)


code = Routine(
    "factor_pair signed_factor(fe *noise, share_word *word, unsigned middle)",
    3,
    (CPUX, SERIES_1, SERIES_1_MAC),
)
code.comment("the shortest element has ten words")
code.op("sub", "#10", "r12")
c, m = make_factor(code, by_call)
code.op("mov", c, "r12")
code.op("mov", m, "r13")
print(code.text())
