"""The 128-bit product and square. Both write 32 bytes at Y, advance Y by 32, and need r2 = 0.

The product is one level of refined subtractive Karatsuba (Hutter and Schwabe, "Multiprecision
multiplication on AVR revisited") over 64-bit product scanning. With b = 2^64, L = a0 b0, H = a1 b1 and
M = (a1 - a0)(b1 - b0), it is (1 + b)(L + b H) - b M.
"""

from avr_writer import PRODUCT, Pointer, Writer


class Columns:
    """The running sum of product scanning. It tracks its own bound, so it never drops a carry."""

    def __init__(self, asm: Writer, length: int) -> None:
        self.asm = asm
        self.remaining = length
        self.total: list[str] = []
        self.bound = 0

    def add_byte(self, register: str) -> None:
        self._add([register], 255)

    def add_product(self, x: str, y: str) -> None:
        self.asm("mul", x, y)
        self._add(PRODUCT, 255 * 255)

    def _add(self, term: list[str], bound: int) -> None:
        self.bound += bound
        if not self.total:
            self.total = self.asm.take_pair()
            self.asm("movw", self.total[0], "r0")
            assert term == PRODUCT
            return
        while len(self.total) < min((self.bound.bit_length() + 7) // 8, self.remaining):
            self.total.append(self.asm.cleared())
        self.asm.chain("add", self.total, term)

    def finish_column(self) -> str:
        """The column's byte, whose register now belongs to the caller."""
        self.bound >>= 8
        self.remaining -= 1
        return self.total.pop(0)

    def add_column(self, x: list[str], y: list[str], column: int) -> None:
        """Adds the byte products of 64-bit x and y that belong in `column`."""
        for i in range(max(0, column - 7), min(column, 7) + 1):
            self.add_product(x[i], y[column - i])


def absolute_difference(asm: Writer, x: list[str], other: Pointer) -> str:
    """x = |x - the next bytes of `other`|. Returns a register with 0xFF if that was negative, else 0."""
    for i, register in enumerate(x):
        asm("sbc" if i else "sub", register, other.load(into="r0"))
    mask = asm.take()
    asm("sbc", mask, mask)
    for register in x:
        asm("eor", register, mask)
    asm.chain("sub", x, [mask] * len(x))
    return mask


def _store(asm: Writer, out: Pointer, *registers: str) -> None:
    for register in registers:
        out.store(register)
        asm.free(register)


def multiply128(asm: Writer) -> None:
    """Multiplies the 16 bytes at X by those at Z. Overwrites every register but r2."""
    asm.reset(zero="r2")
    a, b, out = Pointer(asm, "X"), Pointer(asm, "Z"), Pointer(asm, "Y")

    asm.note("L = a0 b0: its lower half is final, and its upper half stays in registers")
    x, y = [a.load() for _ in range(8)], [b.load() for _ in range(8)]
    columns, upper = Columns(asm, 16), []
    for column in range(16):
        columns.add_column(x, y, column)
        if column < 8:
            _store(asm, out, columns.finish_column())
        else:
            upper.append(columns.finish_column())
        if 7 <= column < 15:
            asm.free(x[column - 7], y[column - 7])

    asm.note("(T, U) = H + the upper half of L; operands arrive as that half leaves")
    x, y, columns = [], [], Columns(asm, 16)
    for column in range(16):
        if column < 8:
            x.append(a.load())
            y.append(b.load())
            if column:
                columns.add_byte(upper[column])
        columns.add_column(x, y, column)
        if column == 0:
            columns.add_byte(upper[column])
        asm.free(*upper[column : column + 1])
        _store(asm, out, columns.finish_column())

    asm.note("|M|, in registers, and a mask that is set if it must be subtracted")
    a.seek(0)
    b.seek(0)
    subtract, other_sign = absolute_difference(asm, x, a), absolute_difference(asm, y, b)
    asm("eor", subtract, other_sign)
    asm("com", subtract)
    asm.free(other_sign, *a.registers, *b.registers)
    columns, middle = Columns(asm, 16), []
    for column in range(16):
        columns.add_column(x, y, column)
        middle.append(columns.finish_column())
        asm("eor", middle[-1], subtract)
        if 7 <= column < 15:
            asm.free(x[column - 7], y[column - 7])

    asm.note("bytes 8 to 31 = (T, T, 0) - M + (lower half of L, U, U)")
    out.seek(0)
    t = [out.load(8 + i) for i in range(8)]
    asm("cp", asm.zero, subtract)
    asm.chain("adc", middle, t + t)
    asm.free(*t)
    # What passes byte 23 is the carry less the mask's bit: -1, 0 or 1.
    asm("adc", subtract, asm.zero)
    extension = asm.take()
    asm("mov", extension, subtract)
    asm("asr", extension)
    for i in range(8):
        asm("adc" if i else "add", middle[i], out.load(into="r0"))
    u = [out.load(16 + i) for i in range(8)]
    asm.chain("adc", middle[8:] + u, [*u, subtract] + [extension] * 7)
    _store(asm, out, *middle, *u)


def square128(asm: Writer) -> None:
    """Squares the 16 bytes at X. Overwrites every register but r2 and Z.

    Scans the products below the diagonal, and adds each two bytes of them twice to a byte's square.
    MUL overwrites the carry flag, so the carries of those two additions wait at one end of a register.
    """
    asm.reset(zero="r2")
    a, out = Pointer(asm, "X"), Pointer(asm, "Y")
    x = [a.load() for _ in range(16)]
    carries, columns = asm.cleared(), Columns(asm, 31)
    for i in range(16):
        cross = []
        for column in (2 * i, 2 * i + 1):
            for low in range(max(0, column - 15), (column + 1) // 2):
                columns.add_product(x[low], x[column - low])
            cross.append(columns.finish_column() if columns.total else asm.zero)
        asm("mul", x[i], x[i])
        rotate = "rol" if i % 2 else "ror"
        for _ in range(2):
            asm(rotate, carries)
            asm.chain("adc", PRODUCT, cross)
        asm(rotate, carries)
        out.store("r0")
        out.store("r1")
        asm.free(*(register for register in cross if register != asm.zero))
