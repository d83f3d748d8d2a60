"""What the signed swaps of all curves have in common. ../common/signed_swap.c explains the method."""

from collections.abc import Callable

from cpux import Routine

RESULT = ["&RESLO", "&RESHI"]


def multiply(code: Routine, mode: str, x: str, y: str) -> None:
    code.op("mov", x, f"&{mode}")
    code.op("mov", y, "&OP2")


def make_factor(code: Routine, twice: Callable[[Routine, str, str, str, str], None]) -> tuple[str, str]:
    """Rotates the share word, and returns the registers of c and m.

    r12 + 10 points to eight random words and r13 to the share word, and r14 is `middle`. It frees the last
    two. `twice(code, mnemonic, c, rho, value)` adds rho value to c twice, or subtracts it twice.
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
        twice(code, mnemonic, c, rho, value)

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


def masked_product(code: Routine, source: str, word: str, c: str, m: str) -> None:
    """The multiplier's sum becomes c a + m ~a, for the word a at `source`. It overwrites `word`."""
    code.op("mov", source, word)
    multiply(code, "MPY", c, word)
    code.op("xor", "#-1", word)
    multiply(code, "MAC", m, word)


def store_low_word(code: Routine, carry: str, destination: str) -> None:
    """Adds the carry to the multiplier's sum. The low word is stored, and the high one is the new carry."""
    code.op("add", RESULT[0], carry)
    code.op("mov", carry, destination)
    code.op("mov", RESULT[1], carry)
    code.op("addc", "#0", carry)
