"""Multiplication and squaring by product scanning, with Montgomery's reduction inside the scan.

p is 1 or -1 modulo 2^16. So each word that leaves the lower half of the scan is itself a word of the M for
which a b - M p, or a b + M p, ends in zeros. Each other term 2^e of p adds M 2^e or subtracts it.

The running sum is never negative. A term that would subtract M adds its complement, R - 1 - M, and one
constant takes back all that this adds too much. Where M p is added, that constant also subtracts p R.
Either way the upper half lies from -p to p - 1, and its sign tells whether p is to be added.
"""

from collections.abc import Callable, Sequence

from cpux import Pointer, Routine
from prime import BITS, PRIME, terms
from scans import Scan
from sums import FULL, WORDS, constant, finish, result_word

RADIX = 1 << BITS
DIRECTION = -terms()[0]
"""1 if M p is added, and -1 if it is subtracted."""
TERMS = {exponent: DIRECTION * sign for exponent, sign in terms().items() if exponent}
OFFSET = -sum((RADIX - 1) << exponent for exponent, sign in TERMS.items() if sign < 0)
OFFSET -= PRIME * RADIX if DIRECTION > 0 else 0

NEAR_TERMS = {exponent: sign for exponent, sign in TERMS.items() if exponent % 32}
"""Those that do not start a limb. The running sum takes them as soon as a word of M is known."""
assert len(NEAR_TERMS) <= 1, "the prime has too many terms within a limb"
assert all(16 < exponent < 32 for exponent in NEAR_TERMS), "a term of the prime is out of reach"


class Product:
    """M lies on the stack. The result goes straight to r, each word after the last use of that of a and b."""

    def __init__(self, timings: Sequence[str], scan: Callable[..., Scan], *, square: bool) -> None:
        if square:
            self.code = Routine("void fe_sqr(fe *r, const fe *a)", 2, timings)
        else:
            self.code = Routine("void fe_mul(fe *r, const fe *a, const fe *b)", 3, timings)
        self.scan = scan(self.code, WORDS, square=square)
        self.multiple = Pointer(self.code, "sp")

    def words(self, k: int) -> range:
        return range(k * self.scan.limb, (k + 1) * self.scan.limb)

    def offset(self, k: int) -> list[str]:
        return [constant(OFFSET >> 16 * word & FULL) for word in self.words(k)]

    def add_far_terms(self, k: int) -> None:
        """Adds what the offset and the earlier limbs of M give to a column. The top term pops M."""
        code, (*limb, above) = self.code, self.scan.words
        carry_is_clear = set(self.offset(k)) != {"#0"}
        if carry_is_clear:
            code.chain("add", self.offset(k), self.scan.words)
        for exponent, sign in TERMS.items():
            places = [word - exponent // 16 for word in self.words(k)]
            if exponent in NEAR_TERMS or not 0 <= places[0] < WORDS:
                continue
            sources = [self.multiple.next() if exponent == BITS else self.multiple.at(at) for at in places]
            if sign > 0:
                code.chain("add", sources, self.scan.words)
            else:
                if not carry_is_clear:
                    code.emit("clrc")
                for source, register in zip(sources, limb, strict=True):
                    code.op("subc", source, register)  # This adds the complement.
                code.op("addc", "#0", above)
            carry_is_clear = True

    def add_near_terms(self) -> None:
        """Adds what the sum's lowest word, which it overwrites, gives to the words above it."""
        code, (word, *above) = self.code, self.scan.words
        for exponent, sign in NEAR_TERMS.items():
            if sign < 0:
                code.op("xor", "#-1", word)
            below = code.take()
            code.op("and", "#0", below)  # The carry too.
            for register in (word, below) * (32 - exponent):
                code.emit(f"rrc {register}")
            code.chain("add", [below, word], above)
            code.release(below)

    def text(self) -> str:
        code, scan = self.code, self.scan
        last = 2 * scan.limbs - 1
        code.op("sub", f"#{2 * WORDS}", "sp")
        scan.start([*self.offset(0), "#0"])
        for k in range(last):
            code.comment(f"column {k}")
            if k:
                self.add_far_terms(k)
            scan.column(k)
            for word in self.words(k):
                if word < WORDS:
                    code.op("mov", scan.words[0], f"{2 * word}(sp)")
                    self.add_near_terms()
                else:
                    code.op("mov", scan.words[0], result_word(word - WORDS))
                scan.drop()
        scan.stop()

        code.comment("the top limb, and the sign")
        self.add_far_terms(last)
        *upper, sign = scan.words
        code.op("add", constant(OFFSET >> 2 * BITS & FULL), sign)
        finish(code, upper, sign)
        return code.text()
