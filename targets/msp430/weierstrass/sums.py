"""Addition and subtraction modulo p.

Each works out a value from -p to p - 1, as a product does too, and adds p under the mask of its sign.
"""

from collections.abc import Sequence

from cpux import Routine
from linear import store
from prime import BITS, PRIME, digits

WORDS = BITS // 16
FULL = 0xFFFF


def constant(word: int) -> str:
    """The operand for a word. The CPU generates -1 at no cost."""
    return "#-1" if word == FULL else f"#{word}"


def result_word(word: int) -> str:
    return f"{2 * word}(r12)"


def finish(code: Routine, upper: list[str], mask: str) -> None:
    """Adds p & mask to the result. Its top words are in the registers `upper`, and the others already in r.

    It takes a register for each word of p that is neither all zeros nor all ones.
    """
    masked = {0: "#0", FULL: mask}
    for word in digits(PRIME, 16):
        if word not in masked:
            masked[word] = code.load(constant(word))
            code.op("and", mask, masked[word])
    places = [*map(result_word, range(WORDS - len(upper))), *upper]
    code.chain("add", [masked[word] for word in digits(PRIME, 16)], places)
    store(code, upper, WORDS - len(upper))


def _chunks(size: int) -> list[range]:
    """The words in groups of `size`. Only the first may be shorter."""
    return [range(max(end - size, 0), end) for end in reversed(range(WORDS, 0, -size))]


def add(timings: Sequence[str], size: int) -> Routine:
    """Works on `size` words at a time. a + b + (R - p) has two carry chains, which take turns.

    The carry of the resting chain waits in a register: that of b in its top bit, and that of R - p in its
    lowest. So one rotation changes from either chain to the other.
    """
    code = Routine("void fe_add(fe *r, const fe *a, const fe *b)", 3, timings)
    carry_in = PRIME >> 1 & 1  # It takes the 1 that R - p may end in, so that the second chain starts later.
    excess = digits((1 << BITS) - PRIME - carry_in, 16)
    first = next(word for word in range(WORDS) if excess[word])
    resting, adds_b = code.load("#0"), True
    code.emit("setc" if carry_in else "clrc")
    words: list[str] = []
    for chunk in _chunks(size):
        store(code, words, chunk.start - len(words))
        words = [code.load("@r13+") for _ in chunk]
        for turn in range(2 if chunk[-1] >= first else 1):
            if turn:
                code.emit(f"{'rrc' if adds_b else 'rlc'} {resting}")
                adds_b = not adds_b
            for word, register in zip(chunk, words, strict=True):
                if adds_b or word >= first:
                    code.op("addc", "@r14+" if adds_b else constant(excess[word]), register)
    if not adds_b:
        code.emit(f"rlc {resting}")
    code.comment("the sum was below p unless one of the chains carried")
    code.op("addc", "#-1", resting)
    code.release("r13", "r14")
    finish(code, words, resting)
    return code


def subtract(timings: Sequence[str], size: int) -> Routine:
    """Keeps the top `size` words in registers."""
    code = Routine("void fe_sub(fe *r, const fe *a, const fe *b)", 3, timings)
    upper = []
    for word in range(WORDS):
        register = code.load("@r13+")
        code.op("subc" if word else "sub", "@r14+", register)
        if word < WORDS - size:
            store(code, [register], word)
        else:
            upper.append(register)
    code.op("subc", "r14", "r14")
    code.release("r13")
    finish(code, upper, "r14")
    return code
