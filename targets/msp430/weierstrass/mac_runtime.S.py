"""Prints the helpers that clang calls for C's `*`, on the multiply-accumulate extension.

They take constant time, and replace the weak ones of runtime.S, which need the peripheral multiplier.
"""

from cpux import Routine
from scans import Extension

ARGUMENTS = ("r12", "r13", "r14", "r15")


def low_product(name: str, words: int) -> str:
    """The extension reads memory only, so the operands that come in registers go to the stack.

    Of two operands of four words, the second is there already, above the return address.
    """
    kind = f"uint{16 * words}_t"
    code = Routine(f"{kind} {name}({kind} a, {kind} b)", len(ARGUMENTS), Extension.timings)
    passed = ARGUMENTS[: 2 * words]
    code.op("sub", f"#{2 * len(passed)}", "sp")
    for word, register in enumerate(passed):
        code.op("mov", register, f"{2 * word}(sp)")
    scan = Extension(code, words, square=False)
    scan.start(["#0", "#0"])
    second = words if len(passed) == 2 * words else len(passed) + len(code.saved()) + 1
    for pointer, word in ((scan.rising, 0), (scan.falling, second)):
        code.op("mov", "sp", pointer.register)
        pointer.position = -word

    # The pointers are in r13 and r14, so those words of the result wait elsewhere.
    result = ["r12", "r11", "r15"][: words - 1]
    for k in range(words):
        scan.column(k)
        if k < words - 1:
            code.op("mov", scan.words[0], result[k])
            scan.drop()
    scan.stop()
    for source, register in zip([*result, scan.words[0]], ARGUMENTS, strict=False):
        if source != register:
            code.op("mov", source, register)
    code.op("add", f"#{2 * len(passed)}", "sp")
    return code.text()


HELPERS = {"__mspabi_mpyi_hw": 1, "__mspabi_mpyl_hw32": 2, "__mspabi_mpyll_hw32": 4}
print("\n".join(low_product(name, words) for name, words in HELPERS.items()))
