"""The field operations that take one pass over their operands.

Each works out the top of its result first, cuts it off at bit 255 and starts the bottom with 19 times the
excess. The carry that comes up from below then always has room.
"""

from collections.abc import Sequence

from cpux import CPUX, Routine

# An addition runs two carry chains, the excess and b, over a few words at a time.
CHUNKS = (range(5), range(5, 10), range(10, 15))
A24_LOW = 121666 - (1 << 16)


def fold_top(code: Routine, top: str, above: str) -> None:
    """Moves the high bit of `top` into `above`, and multiplies that by 19."""
    code.chain("add", [top, above], [top, above])
    code.halve(top)
    once = code.load(above)
    code.shift_left(above, 3)
    for source in (once, above, once):
        code.op("add", source, above)
    code.release(once)


def store(code: Routine, registers: list[str], first: int) -> None:
    """Writes registers to r from its word `first` on, and frees them."""
    for word, register in enumerate(registers, first):
        code.op("mov", register, f"{2 * word}(r12)")
    code.release(*registers)


def add() -> str:
    code = Routine("void fe_add(fe *r, const fe *a, const fe *b)", arguments=3)
    top, carry = code.load("30(r13)"), code.load("#0")
    code.chain("add", ["30(r14)"], [top, carry])
    fold_top(code, top, carry)
    store(code, [top], 15)
    for chunk in CHUNKS:
        code.op("add", "@r13+", carry)
        words = [carry, *(code.load("@r13+") for _ in chunk[1:])]
        carry = code.load("#0")
        for register in [*words[1:], carry]:
            code.op("addc", "#0", register)
        code.chain("add", ["@r14+"] * len(words), [*words, carry])
        store(code, words, chunk.start)
    code.op("add", carry, "30(r12)")
    return code.text()


def subtract() -> str:
    """Adds 2^255 to the cut-off top and takes 19 more from the bottom, so the result is never negative."""
    code = Routine("void fe_sub(fe *r, const fe *a, const fe *b)", arguments=3)
    top, borrow = code.load("30(r14)"), code.load("#0")
    code.comment("b - a - 1 is the complement of a - b, so its excess is the amount to subtract")
    code.emit("clrc")
    code.op("subc", "30(r13)", top)
    code.op("addc", "#0", borrow)
    fold_top(code, top, borrow)
    code.op("xor", "#-1", top)
    store(code, [top], 15)
    for chunk in CHUNKS:
        words = [code.load("@r13+")]
        code.op("sub", borrow, words[0])
        for _ in chunk[1:]:
            words.append(code.load("@r13+"))
            code.op("subc", "#0", words[-1])
        code.op("subc", borrow, borrow)
        code.chain("sub", ["@r14+"] * len(words), [*words, borrow])
        code.op("xor", "#-1", borrow)
        code.op("add", "#1", borrow)
        store(code, words, chunk.start)
    code.op("sub", borrow, "30(r12)")
    return code.text()


def _a24_words(code: Routine, low: str, high: str, places: range) -> tuple[str, str]:
    """Adds 121666 a + b word by word to the carry high:low, and returns the carry out. 121666 is
    2^16 + A24_LOW, and A24_LOW stays in the multiplier."""
    for place in places:
        word = code.load("@r13+")
        code.op("mov", word, "&OP2")
        above = code.load("#0")
        code.chain("add", ["@r14+", word], [low, high, above])
        code.chain("add", ["@r15", "2(r15)"], [low, high, above])
        code.release(word)
        store(code, [low], place)
        low, high = high, above
    return low, high


def a24_add() -> str:
    code = Routine("void fe_mul_a24_add(fe *r, const fe *a, const fe *b)", arguments=3)
    result = code.load("#RESLO")
    assert result == "r15"
    code.op("mov", f"#{A24_LOW}", "&MPY")
    for pointer in ("r13", "r14"):
        code.op("add", "#28", pointer)
    low, high = _a24_words(code, code.load("#0"), code.load("#0"), range(14, 16))

    code.comment("the excess has 18 bits: 19 x = 2 (8 x + x) + x")
    top = code.load("30(r12)")
    code.chain("add", [top, low, high], [top, low, high])
    code.halve(top)
    store(code, [top], 15)
    excess, once = [low, high], [code.load(low), code.load(high)]
    for source in (excess, excess, excess, once, excess, once):
        code.chain("add", source, excess)
    code.release(*once)

    for pointer in ("r13", "r14"):
        code.op("sub", "#32", pointer)
    code.chain("add", _a24_words(code, low, high, range(14)), ["28(r12)", "30(r12)"])
    return code.text()


def reduce(limb: int) -> str:
    """Folds bit 255 and adds 19. If that reaches 2^255, dropping the bit has subtracted p; if not, the 19
    is taken back.

    It also clears the multiplier, whose operands are `limb` words wide. That keeps its last operands, and
    leaks them when they are overwritten. A randomized ladder reduces lambda u just before step 0, which
    would otherwise show a limb of u.
    """
    code = Routine("void fe_reduce(fe *r)", arguments=1)
    for register in ("MPY", "OP2") if limb == 1 else ("MPY32L", "MPY32H", "OP2L", "OP2H"):
        code.op("mov", "#0", f"&{register}")
    words = [f"{2 * word}(r12)" for word in range(15)]
    top, excess = code.load("30(r12)"), code.load("#0")
    fold_top(code, top, excess)
    code.op("add", "#19", excess)
    code.chain("add", [excess], [*words, top])
    code.op("cmp", "#0x8000", top)
    code.op("subc", excess, excess)
    code.op("and", "#19", excess)
    code.op("and", "#0x7fff", top)
    code.chain("sub", [excess], [*words, top])
    store(code, [top], 15)
    return code.text()


def swap(words: int = 32, timings: Sequence[str] = (CPUX,)) -> str:
    code = Routine("void point_cswap(point *p, point *q, unsigned swap)", 3, timings)
    code.op("and", "#1", "r14")
    code.op("sub", "#1", "r14")  # All ones to keep the points.
    for _ in range(words):
        code.op("mov", "@r12+", "r15")
        code.op("xor", "@r13+", "r15")
        code.op("bic", "r14", "r15")
        code.op("xor", "r15", "-2(r12)")
        code.op("xor", "r15", "-2(r13)")
    code.op("mov", "#0", "r14")
    code.op("and", "#0", "r15")  # The flags too.
    return code.text()
