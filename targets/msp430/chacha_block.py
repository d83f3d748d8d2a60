"""The ChaCha20 block function. A 32-bit word is a pair of registers, low half first."""

from collections.abc import Sequence

from cpux import Routine

COLUMNS = [(i, 4 + i, 8 + i, 12 + i) for i in range(4)]
DIAGONALS = [(i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4) for i in range(4)]


def rotate_left(code: Routine, word: list[str], bits: int) -> None:
    """Goes up to a whole number of bytes, then back bit by bit."""
    if bits > 8:
        word.reverse()
    else:
        for half in word:
            code.emit(f"swpb {half}")
        crossing = code.load(word[0])
        code.op("xor.b", word[1], crossing)
        for half in word:
            code.op("xor", crossing, half)
        code.release(crossing)
    for _ in range(-bits % 8):
        code.op("bit", "#1", word[0])
        for half in reversed(word):
            code.emit(f"rrc {half}")


def quarter_round(code: Routine, indices: tuple[int, ...]) -> None:
    places = [[f"{4 * index + half}(r12)" for half in (0, 2)] for index in indices]
    words = a, b, c, d = [[code.load(half) for half in place] for place in places]
    for total, addend, mixed, bits in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)]:
        code.chain("add", addend, total)
        for source, half in zip(total, mixed, strict=True):
            code.op("xor", source, half)
        rotate_left(code, mixed, bits)
    for word, place in zip(words, places, strict=True):
        for half, destination in zip(word, place, strict=True):
            code.op("mov", half, destination)
        code.release(*word)


def block(timings: Sequence[str]) -> str:
    code = Routine("void chacha_block(uint32_t out[16], const uint32_t in[16])", 2, timings)
    for offset in range(0, 64, 2):
        code.op("mov", "@r13+", f"{offset}(r12)")
    with code.loop(10):
        for indices in COLUMNS + DIAGONALS:
            quarter_round(code, indices)
    code.op("sub", "#64", "r13")
    for offset in range(0, 64, 4):
        code.chain("add", ["@r13+"] * 2, [f"{offset}(r12)", f"{offset + 2}(r12)"])
    return code.text()
