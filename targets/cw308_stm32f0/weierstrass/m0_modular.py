"""Sums modulo p, and Montgomery's reduction by additions alone. Each stores at the first argument."""

from arm_code import MASK_SHIFTS, SWAP_OPERANDS, TWO_OPERANDS, WORD, WORDS, Body, Value, routine
from m0_allocator import assemble
from m0_code import Chain, Code, blocks
from prime import BITS, PRIME, digits, terms

EXCESS = (1 << BITS) - PRIME
LOWEST_SIGN = terms()[0]
MIDDLE_TERMS = {exponent: sign for exponent, sign in terms().items() if 0 < exponent < BITS}


def _finish(code: Code, number: list[Value], group: int) -> Code:
    """Stores a number from -p to p - 1 as an element. The carry flag is clear if it is negative."""
    mask = code.carry_less_one()
    masked: dict[int, Value | int] = {0: 0, WORD: mask}
    for digit in sorted({*digits(PRIME, 32)} - {*masked}):
        name, bits = MASK_SHIFTS[digit]
        masked[digit] = code.shift(name, mask, bits)
    chain, result = Chain(code, 1), code.writer(code.arguments[0], group)
    for word, digit in zip(number, digits(PRIME, 32), strict=True):
        result.put(chain.step(word, masked[digit]))
    result.flush()
    return code


def _add(load_group: int, store_group: int, block: int) -> Code:
    """a + (b + R - p) - R. The inner sum cannot overflow, and a may be any number below R."""
    code, total = Code(), []
    a, b = (code.reader(pointer, WORDS, load_group) for pointer in code.arguments[1:])
    inner, outer = Chain(code, 1), Chain(code, 1)
    for part in blocks(WORDS, block):
        excess = digits(EXCESS, 32)[part]
        total += outer.run(inner.run((next(b) for _ in excess), excess), a)
    return _finish(code, total, store_group)


def _subtract(load_group: int, store_group: int) -> Code:
    code = Code()
    a, b = (code.reader(pointer, WORDS, load_group) for pointer in code.arguments[1:])
    return _finish(code, Chain(code, -1).run(a, b), store_group)


def _clear_by_words(code: Code, number: list[Value], block: int) -> tuple[list[Value], list[Value]]:
    """For a prime whose terms are whole words apart. Each term is one chain, which adds a shifted q."""
    quotient = number[:WORDS]
    chains: list[tuple[int, Chain]] = []
    # For p = -1 modulo 2^32 the multiple is q - R, whose words above q are all ones.
    extension = [0 if LOWEST_SIGN > 0 else WORD] * WORDS
    for exponent, sign in MIDDLE_TERMS.items():
        shift, chain = exponent // 32, Chain(code, -sign * LOWEST_SIGN)
        if exponent % 32 or (chains and shift < WORDS - chains[0][0]):
            raise ValueError(f"The term 2^{exponent} of the prime would change words of q that were used.")
        for first in range(shift, WORDS, shift):
            quotient[first : first + shift] = chain.run(
                quotient[first : first + shift], quotient[first - shift :]
            )
        chains.append((shift, chain))
    high = []
    for part in blocks(WORDS, block):
        words = number[WORDS:][part]
        for shift, chain in chains:
            shifted: list[Value | int] = [*quotient[WORDS - shift :], *extension]
            words = chain.run(words, shifted[part])
        high += words
    return quotient, high


def _clear_by_bits(code: Code, number: list[Value]) -> tuple[list[Value], list[Value]]:
    """For p = R - 2^s - 1, with s from 16 to 31. A word of q is u - (u << s), where u is what it clears."""
    (shift,) = MIDDLE_TERMS
    quotient, owed = [], None
    for word in number[:WORDS]:
        rest = Chain(code, -1).step(word, owed) if owed else word
        borrows = code.carry_less_one() if owed else None
        quotient.append(Chain(code, -1).step(rest, code.shift("lsl", rest, shift)))
        borrows = code.update("sbcs", borrows, code.constant(0)) if borrows else code.carry_less_one()
        owed = Chain(code, -1).step(code.shift("lsr", quotient[-1], 32 - shift), borrows)
    assert owed
    gain = Chain(code, -1).step(code.constant(1 << shift), owed)
    return quotient, Chain(code, 1).run(number[WORDS:], [gain, *[0] * WORDS])


def reduce(code: Code, number: list[Value], block: int) -> Code:
    """Stores number / R. It adds the multiple of p, from -R p to 0, that clears the low half.

    That multiple is -q p if p is 1 modulo 4, and otherwise (q - R) p. All but its top term leave a high half
    from 0 to R - 1, so only the last chain has a carry that counts.
    """
    is_aligned = min(MIDDLE_TERMS) >= 32
    quotient, high = _clear_by_words(code, number, block) if is_aligned else _clear_by_bits(code, number)
    if LOWEST_SIGN > 0:
        return _finish(code, Chain(code, -1).run(high, quotient), 3)
    code.emit("cmp r0, r0", results=0)  # The carry is the lowest term of -R p.
    return _finish(code, Chain(code, 1, takes_carry=True).run(high, quotient), 3)


def linear_routines(timings: dict[str, int]) -> str:
    groups = [(load, store) for load in (2, 3, 4) for store in (2, 3, 4, 5)]
    add = assemble(*(_add(*pair, block) for pair in groups for block in {3, 4, WORDS}))
    subtract = assemble(*(_subtract(*pair) for pair in groups))
    swap = Body([f"swap_and_return {WORDS}"], "r0-r7", 11 + 24 * (WORDS // 2) + 13 * (WORDS % 2))
    return "\n".join(
        [
            '#include "swap.inc"',
            routine("fe_add", TWO_OPERANDS, add, timings),
            routine("fe_sub", TWO_OPERANDS, subtract, timings),
            routine("point_cswap", SWAP_OPERANDS, swap, timings),
        ]
    )
