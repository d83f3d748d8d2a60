"""Multiplication and squaring by product scanning, with the reduction inside the scan.

With n limbs of base B, column k sums the products a[i] b[k - i], and B^n = 38 modulo p.

1. Columns n-2 and up give two top limbs T and n high limbs H.
2. T takes 38 times the top two limbs of H. What lies above bit 255 is cut off, and times 19 starts column 0.
3. Each of the columns 0 to n-3 takes 38 H[k] as one more product.
4. Their carry joins T. It is far shorter than two limbs and T's top bit is clear, so nothing overflows.
"""

from cpux import Pointer, Routine
from linear import fold_top
from multiplier import Accumulator

WORDS = 16


class Product:
    def __init__(self, limb: int, *, square: bool) -> None:
        self.limb, self.limbs, self.square = limb, WORDS // limb, square
        if square:
            self.code = Routine("void fe_sqr(fe *r, const fe *a)", arguments=2)
        else:
            self.code = Routine("void fe_mul(fe *r, const fe *a, const fe *b)", arguments=3)
        self.a = Pointer(self.code, "r13")
        self.b = self.a if square else Pointer(self.code, "r14")
        self.sum = Accumulator(self.code, limb)
        self.held: dict[int, str] = {}
        if limb == 1:  # Narrow products never wait, so it pays to hold words of b in the spare registers.
            spare = len(self.code.free) - 3
            self.held = {word: self.code.load(self.b.at(word)) for word in range(WORDS - spare, WORDS)}

    def words(self, index: int) -> range:
        return range(index * self.limb, (index + 1) * self.limb)

    def slot(self, index: int) -> list[str]:
        return [f"{2 * word}(sp)" for word in self.words(index)]

    def store(self, registers: list[str], index: int) -> None:
        for register, place in zip(registers, self.slot(index), strict=True):
            self.code.op("mov", register, place)
        self.code.release(*registers)

    def multiply(self, i: int, j: int) -> None:
        """Adds a[i] b[j]. Within a column i rises, so a's pointer advances by itself."""
        held = self.square and i in self.held
        if not held:
            self.a.seek(i * self.limb)
        x = [self.held.get(word) or self.b.at(word) for word in self.words(j)]
        self.sum.multiply(x, [self.held[i] if held else self.a.next() for _ in x])

    def column(self, k: int) -> None:
        self.code.comment(f"column {k}")
        pairs = [(i, k - i) for i in range(self.limbs) if 0 <= k - i < self.limbs]
        if self.square:
            pairs = [(i, j) for i, j in pairs if i < j]
        reduces = k < self.limbs - 2
        if reduces:
            self.sum.multiply(["#19" if self.square else "#38"], self.slot(k))
        for i, j in pairs:
            self.multiply(i, j)
        if self.square and (pairs or reduces):
            self.sum.double()
        if self.square and k % 2 == 0:
            self.multiply(k // 2, k // 2)
        self.sum.collect()

    def high_columns(self) -> None:
        n = self.limbs
        for k in range(n - 2, 2 * n - 1):
            self.column(k)
            self.store(self.sum.shift_out(), k + 2 if k < n else k - n)
        self.sum.truncate(self.limb)
        self.store(self.sum.words, n - 1)
        self.sum.words = []

    def top_limbs(self) -> None:
        self.code.comment("the top two limbs")
        for k in (self.limbs - 2, self.limbs - 1):
            self.sum.multiply(["#38"], self.slot(k))
            self.sum.add(self.slot(k + 2))
            self.sum.collect()
            limb = self.sum.shift_out()
            self.sum.truncate(1)  # At most 38.
            if k == self.limbs - 1:
                fold_top(self.code, limb[-1], self.sum.words[0])
            self.store(limb, k + 2)

    def text(self) -> str:
        code, top = self.code, 2 * self.limb
        frame = WORDS + top  # H, which the low limbs replace one by one, then T.
        code.op("sub", f"#{2 * frame}", "sp")
        self.high_columns()
        self.top_limbs()
        for k in range(self.limbs - 2):
            self.column(k)
            self.store(self.sum.shift_out(), k)

        code.comment("write r, which may be an operand, only now")
        for word in range(WORDS - top):
            code.op("mov", "@sp+", f"{2 * word}(r12)")
        code.op("add", f"#{2 * top}", "sp")
        carry = self.sum.words + [code.load("#0") for _ in range(top - len(self.sum.words))]
        code.chain("add", ["@sp+"] * top, carry)
        for word, register in enumerate(carry, WORDS - top):
            code.op("mov", register, f"{2 * word}(r12)")
        return code.text()
