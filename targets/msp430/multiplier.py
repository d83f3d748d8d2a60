"""Sums of products on the memory-mapped multiplier, with its latencies kept.

The multiplier neither stalls nor complains when a result is read, or an operand replaced, too early: it
gives a wrong number. Each access here waits for the cycle in TI's table (SLAU367), and after a wide
product for one more, because TI's own examples do.
"""

from collections.abc import Iterable, Sequence

from cpux import Pointer, Routine, cycles, source_cycles

ADDRESSES = {
    **{"MPY": 0x4C0, "MPYS": 0x4C2, "MAC": 0x4C4, "MACS": 0x4C6, "OP2": 0x4C8},
    **{"RESLO": 0x4CA, "RESHI": 0x4CC, "SUMEXT": 0x4CE},
    **{"MPY32L": 0x4D0, "MPY32H": 0x4D2, "MAC32L": 0x4D8, "MAC32H": 0x4DA},
    **{"OP2L": 0x4E0, "OP2H": 0x4E2, "RES0": 0x4E4},
}
DEFINITIONS = "".join(f"#define {name} {address:#06x}\n" for name, address in ADDRESSES.items())

# Cycles until each result word is valid, by the operands' widths in words: one row for the write of each
# word of the second operand. The carry is valid with the last word.
LATENCIES: dict[tuple[int, int], list[tuple[int, ...]]] = {
    (1, 1): [(3, 3)],
    (1, 2): [(3, 5, 6, 7), (0, 3, 4, 4)],
    (2, 2): [(3, 8, 10, 11), (0, 3, 5, 6)],
}


class Accumulator:
    """A running sum in CPU registers, fed by the multiplier. A limb is one word or two."""

    def __init__(self, code: Routine, limb: int) -> None:
        self.code, self.limb = code, limb
        self.words: list[str] = []  # Low word first; at most two limbs.
        self._overflow: str | None = None  # The word above those, which counts carries.
        self._ready = [0]  # The cycle at which each result word is valid.
        self._adding = False  # The multiplier holds a sum that the next product joins.
        self._carried = False  # SUMEXT holds a carry that the next product would overwrite.
        if limb == 1:  # SUMEXT follows RESLO and RESHI, so one pointer reads all three.
            self._result = self._sumext = Pointer(code, code.load("#SUMEXT"), position=2)
        else:
            self._result = Pointer(code, code.load("#RES0"))
            self._sumext = Pointer(code, code.load("#SUMEXT"), position=4)

    def multiply(self, x: Sequence[str], y: Sequence[str]) -> None:
        """Adds x y to the multiplier's own sum."""
        code, x, y = self.code, list(x), list(y)
        mode = "MAC" if self._adding else "MPY"
        ports = [f"&{mode}"] if len(x) == 1 else [f"&{mode}32L", f"&{mode}32H"]
        write = cycles("mov", x[0], ports[0])
        early = len(x) == 2 and code.clock + write < self._ready[-1]
        # Spend the wait on a load, which shortens a later write. A pointer that steps must keep its order.
        loaded, place = (y, 0) if x[0].endswith("+") else (x, 1)
        if early:
            loaded[place] = code.load(loaded[place])
        code.wait_until(self._ready[-1] - write)
        for source, port in zip(x, ports, strict=True):
            code.op("mov", source, port)
        if early and loaded is x:
            code.release(x[1])
        self._count_carry()

        spare = self.limb - 1
        self._ready = [0] * 2 * self.limb
        ports = ["&OP2"] if len(y) == 1 else ["&OP2L", "&OP2H"]
        for source, port, row in zip(y, ports, LATENCIES[len(x), len(y)], strict=True):
            code.op("mov", source, port)
            self._ready = [
                max(ready, code.clock + delay + spare) if delay else ready
                for ready, delay in zip(self._ready, row, strict=True)
            ]
        if early and loaded is y:
            code.release(y[0])
        self._carried, self._adding = self._adding, True

    def _count_carry(self) -> None:
        if self._carried:
            sumext = self._sumext.at(2 * self.limb)
            if self._overflow:
                self.code.op("add", sumext, self._overflow)
            else:
                self._overflow = self.code.load(sumext)

    def double(self) -> None:
        """Makes the products so far count twice: once now, and again when the sum is collected."""
        if self._overflow:
            self.code.op("add", self._overflow, self._overflow)
        self._add_result()

    def collect(self) -> None:
        """Adds the multiplier's sum to the registers, and starts a new one."""
        self._add_result()
        self._adding = self._carried = False

    def _add_result(self) -> None:
        self._result.seek(0)
        *words, overflow = self._widen()
        for index, (word, ready) in enumerate(zip(words, self._ready, strict=True)):
            source = self._result.next()
            self.code.wait_until(ready - source_cycles(source))
            self.code.op("addc" if index else "add", source, word)
        self.code.op("addc", self._sumext.at(2 * self.limb) if self._carried else "#0", overflow)

    def _widen(self) -> list[str]:
        while len(self.words) < 2 * self.limb:
            self.words.append(self.code.load("#0"))
        self._overflow = self._overflow or self.code.load("#0")
        return [*self.words, self._overflow]

    def add(self, sources: Iterable[str]) -> None:
        """Adds one limb to a sum that is at most one limb long."""
        if self.words:
            self.code.chain("add", sources, self._widen()[: self.limb + 1])
        else:
            self.words = [self.code.load(source) for source in sources]

    def shift_out(self) -> list[str]:
        """Removes the low limb, whose registers the caller must release."""
        words = self._widen()
        self.words, self._overflow = words[self.limb :], None
        return words[: self.limb]

    def truncate(self, length: int) -> None:
        """Frees the upper words, which the caller knows to be zero."""
        self.code.release(*self.words[length:])
        del self.words[length:]
