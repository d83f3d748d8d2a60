"""Products and squares that fit the registers. Each writes at Y, advances Y, and needs r2 = 0.

`karatsuba` is one level of refined subtractive Karatsuba (Hutter and Schwabe, "Multiprecision
multiplication on AVR revisited") over product scanning. For a0 + b a1 and b0 + b b1, with L = a0 b0,
H = a1 b1 and M = (a1 - a0)(b1 - b0), it is (1 + b)(L + b H) - b M.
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
        """Adds the byte products of x and y, of one length, that belong in `column`."""
        for i in range(max(0, column - len(x) + 1), min(column + 1, len(x))):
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


def store(asm: Writer, out: Pointer, *registers: str) -> None:
    for register in registers:
        out.store(register)
        asm.free(register)


def scan(asm: Writer, x: list[str], y: list[str]) -> None:
    """Multiplies the numbers in the registers x and y by product scanning. It takes three more."""
    out, columns = Pointer(asm, "Y"), Columns(asm, 2 * len(x))
    for column in range(2 * len(x)):
        columns.add_column(x, y, column)
        store(asm, out, columns.finish_column())


def karatsuba(asm: Writer, size: int) -> None:
    """Multiplies the `size` bytes at X by those at Z, 16 at most. Overwrites every register but r2."""
    half = size // 2
    asm.reset(zero="r2")
    a, b, out = Pointer(asm, "X"), Pointer(asm, "Z"), Pointer(asm, "Y")

    asm.note("L = a0 b0: its lower half is final, and its upper half stays in registers")
    x, y = [a.load() for _ in range(half)], [b.load() for _ in range(half)]
    columns, upper = Columns(asm, size), []
    for column in range(size):
        columns.add_column(x, y, column)
        if column < half:
            store(asm, out, columns.finish_column())
        else:
            upper.append(columns.finish_column())
        if half - 1 <= column < size - 1:
            asm.free(x[column - half + 1], y[column - half + 1])

    asm.note("(T, U) = H + the upper half of L; operands arrive as that half leaves")
    x, y, columns = [], [], Columns(asm, size)
    for column in range(size):
        if column < half:
            x.append(a.load())
            y.append(b.load())
            if column:
                columns.add_byte(upper[column])
        columns.add_column(x, y, column)
        if column == 0:
            columns.add_byte(upper[column])
        asm.free(*upper[column : column + 1])
        store(asm, out, columns.finish_column())

    asm.note("|M|, in registers, and a mask that is set if it must be subtracted")
    a.seek(0)
    b.seek(0)
    subtract, other_sign = absolute_difference(asm, x, a), absolute_difference(asm, y, b)
    asm("eor", subtract, other_sign)
    asm("com", subtract)
    asm.free(other_sign, *a.registers, *b.registers)
    columns, middle = Columns(asm, size), []
    for column in range(size):
        columns.add_column(x, y, column)
        middle.append(columns.finish_column())
        asm("eor", middle[-1], subtract)
        if half - 1 <= column < size - 1:
            asm.free(x[column - half + 1], y[column - half + 1])

    asm.note(f"bytes {half} to {2 * size - 1} = (T, T, 0) - M + (lower half of L, U, U)")
    out.seek(0)
    t = [out.load(half + i) for i in range(half)]
    asm("cp", asm.zero, subtract)
    asm.chain("adc", middle, t + t)
    asm.free(*t)
    # What passes the third quarter is the carry less the mask's bit: -1, 0 or 1.
    asm("adc", subtract, asm.zero)
    extension = asm.take()
    asm("mov", extension, subtract)
    asm("asr", extension)
    for i in range(half):
        asm("adc" if i else "add", middle[i], out.load(into="r0"))
    u = [out.load(size + i) for i in range(half)]
    asm.chain("adc", middle[half:] + u, [*u, subtract] + [extension] * (half - 1))
    store(asm, out, *middle, *u)


def square(asm: Writer, x: list[str]) -> None:
    """Squares the number in the registers x. It takes five more.

    Scans the products below the diagonal, and adds each two bytes of them twice to a byte's square.
    MUL overwrites the carry flag, so the carries of those two additions wait at one end of a register.
    """
    size, out = len(x), Pointer(asm, "Y")
    carries, columns = asm.cleared(), Columns(asm, 2 * size - 1)
    for i in range(size):
        cross = []
        for column in (2 * i, 2 * i + 1):
            for low in range(max(0, column - size + 1), (column + 1) // 2):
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


def multiply128(asm: Writer) -> None:
    karatsuba(asm, 16)


def square128(asm: Writer) -> None:
    """Squares the 16 bytes at X. Overwrites every register but r2 and Z."""
    asm.reset(zero="r2")
    a = Pointer(asm, "X")
    square(asm, [a.load() for _ in range(16)])
