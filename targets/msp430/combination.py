"""The inner loop of the inversion: see gcd.h.

It adds the multiple m p that clears the lowest limb, which touches only the few limbs where p is not zero.
|left| + |right| is at most 2^15, which keeps every sum within 32 bits.
"""

from collections.abc import Sequence

from cpux import CPUX, Routine

LIMB_BITS = 15


def signed_limbs(number: int, count: int) -> list[int]:
    """A number in limbs from -2^14 to 2^14 - 1. Of those of our primes, most are zero."""
    half, limbs = 1 << LIMB_BITS - 1, []
    for _ in range(count):
        limbs.append((number + half) % (2 * half) - half)
        number = number - limbs[-1] >> LIMB_BITS
    assert number == 0, "the number needs more limbs"
    return limbs


def combine(prime: int, limbs: int, timings: Sequence[str] = (CPUX,), *, centred: bool = False) -> str:
    """`limbs` counts the signed one too. m has 15 bits, and a sign among them if it is `centred`."""
    code = Routine("void combine(wide *r, const wide pair[2], uint16_t left, uint16_t right)", 4, timings)
    total = low, high = code.load("#0"), code.load("#0")
    second, multiple = code.load("r13"), code.take()
    code.op("add", f"#{2 * limbs}", second)

    def multiply(mode: str, x: str, y: str) -> None:
        code.op("mov", x, f"&{mode}")
        code.op("mov", y, "&OP2")

    for limb, of_prime in enumerate(signed_limbs(prime, limbs)):
        multiply("MPYS", "r14", "@r13+")
        multiply("MACS", "r15", f"@{second}+")
        code.chain("add", ["&RESLO", "&RESHI"], total)
        if limb == 0:
            # Working out 2 m and halving it extends its sign.
            multiply("MPY", low, f"#{pow(-prime, -1, 1 << LIMB_BITS) << centred}")
            code.op("mov", "&RESLO", multiple)
            if centred:
                code.emit(f"rra {multiple}")
            else:
                code.op("bic", "#0x8000", multiple)
        if of_prime == 1 and not centred:
            code.chain("add", [multiple], total)
        elif of_prime:
            multiply("MPYS", multiple, f"#{of_prime}")
            code.chain("add", ["&RESLO", "&RESHI"], total)

        code.op("bit", "#0x8000", low)  # Into the carry, which lasts until the addc.
        if limb > 0:
            code.op("bic", "#0x8000", low)
            code.op("mov", low, f"{2 * (limb - 1)}(r12)")
        code.op("mov", high, low)
        code.op("addc", low, low)
        code.op("subc", high, high)
        code.op("xor", "#-1", high)
    code.op("mov", low, f"{2 * (limbs - 1)}(r12)")
    return code.text()
