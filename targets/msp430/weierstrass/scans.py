"""The column sums of a product, on each of the three multipliers.

Column k is the sum of the limb products a[i] b[k - i]. A square takes each cross product once, and doubles
their sum. r13 points to a, and r14 to b.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from cpux import CPUX, SERIES_1, SERIES_1_MAC, Pointer, Routine
from multiplier import Accumulator

Pairs = list[tuple[int, int]]


class Scan(ABC):
    """A running sum in registers, which takes one column after another."""

    limb = 1
    """The words in an operand of the multiplier."""
    timings: Sequence[str]
    """Those of the chips that have this multiplier."""
    words: list[str]
    """The sum, low word first. Between columns it has one word more than a limb, which is far from full."""

    def __init__(self, code: Routine, words: int, *, square: bool) -> None:
        self.code, self.limbs, self.square = code, words // self.limb, square

    def pairs(self, k: int) -> Pairs:
        """The places i and j of the limbs that a column multiplies, by rising i. A square has only i < j."""
        pairs = [(i, k - i) for i in range(self.limbs) if 0 <= k - i < self.limbs]
        return [(i, j) for i, j in pairs if i < j or not self.square]

    def has_diagonal(self, k: int) -> bool:
        return self.square and k % 2 == 0

    @abstractmethod
    def start(self, words: Sequence[str]) -> None:
        """Sets the sum to these operands, of which there is one more than a limb has words."""

    @abstractmethod
    def column(self, k: int) -> None:
        """Adds a column. Afterwards the sum has one word more than two limbs."""

    @abstractmethod
    def drop(self) -> None:
        """Removes the lowest word of the sum."""

    def stop(self) -> None:
        """Follows the last column, and frees the pointer to a."""
        self.code.release("r13")


class Zigzag(Scan):
    """A scan with one rising and one falling pointer. Each column starts beside the end of the last one."""

    def __init__(self, code: Routine, words: int, *, square: bool) -> None:
        super().__init__(code, words, square=square)
        if square:
            code.op("mov", "r13", code.take("r14"))
        self.rising, self.falling = Pointer(code, "r13"), Pointer(code, "r14")

    def turn(self, k: int) -> Pairs:
        """Gives the pointers their roles in a column, and returns its pairs in the order that suits them.

        A square goes inwards to its diagonal in an even column, and outwards again in an odd one.
        """
        if self.square and k % 2:
            return [(j, i) for i, j in reversed(self.pairs(k))]
        self.rising, self.falling = self.falling, self.rising
        return self.pairs(k)


class Peripheral(Scan):
    """A scan on the memory-mapped multiplier."""

    @abstractmethod
    def multiply(self, i: int, j: int) -> None:
        """Adds the product of two limbs to the multiplier's own sum."""

    def start(self, words: Sequence[str]) -> None:
        self.sum = Accumulator(self.code, self.limb)
        self.words = [self.code.load(word) for word in words]

    def add_products(self, k: int, pairs: Pairs) -> None:
        self.sum.words = self.words
        for i, j in pairs:
            self.multiply(i, j)
        if self.square and pairs:
            self.sum.double()
        if self.has_diagonal(k):
            self.multiply(k // 2, k // 2)
        self.sum.collect()
        self.words = self.sum.shift_out() + self.sum.words

    def drop(self) -> None:
        self.code.release(self.words.pop(0))


class Wide(Zigzag, Peripheral):
    """Products of 32 by 32 bits. The falling pointer steps back while the multiplier is busy."""

    limb = 2
    timings = (CPUX,)

    def multiply(self, i: int, j: int) -> None:
        self.rising.seek(2 * i)
        self.falling.seek(2 * j)
        self.sum.multiply(*([pointer.next(), pointer.next()] for pointer in (self.rising, self.falling)))

    def column(self, k: int) -> None:
        self.add_products(k, self.turn(k))


class Narrow(Peripheral):
    """Products of 16 by 16 bits. They never wait, so it pays to hold words of b in the spare registers."""

    timings = (CPUX, SERIES_1)

    def __init__(self, code: Routine, words: int, *, square: bool, reserve: int) -> None:
        """`reserve` is how many registers it leaves free, beside those of the sum."""
        super().__init__(code, words, square=square)
        self.a = Pointer(code, "r13")
        self.b = self.a if square else Pointer(code, "r14")
        self.reserve = reserve
        self.held: dict[int, str] = {}

    def hold(self, k: int) -> None:
        """Gives the registers of words that are done with to those that have the most columns to come."""

        def uses(j: int) -> int:
            return (2 * j if self.square else j + self.limbs - 1) + 1 - k

        for j in [j for j in self.held if uses(j) < 1]:
            self.code.release(self.held.pop(j))
        for _, j in self.pairs(k):
            # The sum is about to grow by a word. A load takes three cycles, and each use saves two.
            if j not in self.held and len(self.code.free) > 1 + self.reserve and uses(j) > 1:
                self.held[j] = self.code.load(self.b.at(j))

    def multiply(self, i: int, j: int) -> None:
        held = self.square and i in self.held
        if not held:
            self.a.seek(i)
        x = self.held.get(j) or self.b.at(j)
        self.sum.multiply([x], [self.held[i] if held else self.a.next()])

    def column(self, k: int) -> None:
        self.hold(k)
        self.add_products(k, self.pairs(k))


class Extension(Zigzag):
    """The multiply-accumulate extension. In its mode, `dadd @Rs+, Rd` adds the product of the words at Rs and
    Rd to r6:r5:r4, lowers Rd by a word, and leaves the flags alone."""

    timings = (SERIES_1_MAC,)
    MODE = "&0x04f0"
    CYCLES = 3
    SUM = ("r4", "r5", "r6")

    def start(self, words: Sequence[str]) -> None:
        self.code.op("mov", "#1", self.MODE)
        for word, register in zip([*words, "#0"], self.SUM, strict=True):
            self.code.op("mov", word, self.code.take(register))
        self.words = list(self.SUM[:2])

    def multiply(self) -> None:
        self.code.emit(f"dadd {self.rising.next()}, {self.falling.register}", self.CYCLES)
        self.falling.position -= 1

    def column(self, k: int) -> None:
        code, pairs = self.code, self.turn(k)
        i, j = pairs[0] if pairs else (k // 2, k // 2)
        self.rising.seek(i)
        self.falling.seek(j)
        doubles = self.square and pairs
        if doubles:
            code.comment("the sum so far is halved, and its lowest bit waits in the carry")
            code.halve(self.SUM[1])
            code.emit(f"rrc {self.SUM[0]}")
        for _ in pairs:
            self.multiply()
        if doubles:
            for register in self.SUM:
                code.emit(f"rlc {register}")
        if self.has_diagonal(k):
            self.multiply()
        self.words = list(self.SUM)

    def drop(self) -> None:
        for source, register in zip([*self.SUM[1:], "#0"], self.SUM, strict=True):
            self.code.op("mov", source, register)
        self.words = list(self.SUM[:2])

    def stop(self) -> None:
        self.code.op("mov", "#0", self.MODE)
        super().stop()
