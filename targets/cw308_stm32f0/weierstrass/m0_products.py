"""Products on the plain Cortex-M0, whose multiplier gives only 32 bits. ../mul.S explains the rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from arm_code import WORD, Value
from m0_code import Chain, Code, blocks

LARGEST_PRODUCT = 0xFFFF**2


@dataclass(frozen=True)
class Stored:
    """Some words of the element at an address."""

    pointer: Value
    first: int
    size: int

    def __len__(self) -> int:
        return self.size


Operand = Stored | list[Value]


def _halves(a: Operand) -> tuple[Operand, Operand]:
    """The low half has the odd word."""
    size = (len(a) + 1) // 2
    if isinstance(a, Stored):
        return Stored(a.pointer, a.first, size), Stored(a.pointer, a.first + size, a.size - size)
    return a[:size], a[size:]


def _words(code: Code, a: Operand) -> Iterator[Value]:
    if not isinstance(a, Stored):
        return iter(a)
    pointer = a.pointer
    if a.first:
        (pointer,) = code.emit(f"adds {{0}}, #{4 * a.first}", pointer, in_place=1)
    return code.reader(pointer, a.size, 4 if a.size == 4 else 3)


def _digits(code: Code, a: Operand) -> Iterator[Value]:
    """The 16-bit digits, each made when it is asked for. That may change the carry."""
    if isinstance(a, Stored):
        for i in range(2 * a.size):
            yield code.compute(f"ldrh {{0}}, [{{1}}, #{4 * a.first + 2 * i}]", a.pointer)
    else:
        for word in a:
            yield code.compute("uxth {0}, {1}", word)
            yield code.shift("lsr", word, 16)


def _even_and_odd(code: Code, a: Operand) -> tuple[list[Value], list[Value]]:
    digits = list(_digits(code, list(_words(code, a))))
    return digits[::2], digits[1::2]


class _Rows:
    """A sum of rows. It knows how large each word can be, and follows only the carries that can occur."""

    def __init__(self, code: Code, start: Iterable[Value] = ()) -> None:
        self._code, self._words = code, dict(enumerate(start))
        self._bounds = dict.fromkeys(self._words, WORD)

    def add(self, place: int, digit: Value, others: list[Value]) -> None:
        """Adds the product of `digit` with each of `others` to a word, from word `place` up."""
        code, words, has_carry, others = self._code, self._words, False, list(others)
        while others or has_carry:
            bound = self._bounds.get(place, 0) + has_carry + (LARGEST_PRODUCT if others else 0)
            addends = [words[place]] if place in words else []
            addends += [code.update("muls", others.pop(0), digit)] if others else []
            if not addends:
                words[place] = code.carry()
            elif len(addends) == 2 or has_carry:
                first, second, *_ = *addends, code.constant(0)
                words[place] = Chain(code, 1, takes_carry=has_carry).step(first, second)
            else:
                words[place] = addends[0]
            self._bounds[place], has_carry = min(bound, WORD), bound > WORD
            place += 1

    def words(self, count: int) -> list[Value]:
        return [self._words.get(place) or self._code.constant(0) for place in range(count)]


def _shift_half(code: Code, number: list[Value]) -> list[Value]:
    """Shifts up by 16 bits. It starts at the top, so that the low words are the last in the registers."""
    shifted = []
    for place in reversed(range(len(number))):
        parts = [code.shift("lsl", number[place], 16)] if number[place] not in code.constants else []
        parts += [code.shift("lsr", number[place - 1], 16)] if place else []
        shifted.append(code.update("orrs", *parts) if len(parts) == 2 else parts[0])
    return shifted[::-1]


def _schoolbook_product(code: Code, a: Operand, b: Operand) -> list[Value]:
    size, (even, odd) = len(a), _even_and_odd(code, b)
    rows = _Rows(code)
    for i, digit in enumerate(_digits(code, a)):
        rows.add(i // 2, digit, even if i % 2 else odd)
    shifted = _shift_half(code, rows.words(2 * size))
    rows = _Rows(code, shifted[:size])
    for i, digit in enumerate(_digits(code, a)):
        rows.add((i + 1) // 2, digit, odd if i % 2 else even)
    total = rows.words(2 * size)
    return total[:size] + Chain(code, 1).run(total[size:], shifted[size:])


def _schoolbook_square(code: Code, a: Operand, block: int) -> list[Value]:
    """Takes each product of two different digits once, doubles their sum, and adds the digits' squares."""
    size, (even, odd) = len(a), _even_and_odd(code, a)
    rows = _Rows(code)
    for i, digit in enumerate(even):
        rows.add(i, digit, odd)
    shifted = _shift_half(code, rows.words(2 * size))
    rows = _Rows(code, shifted[:size])
    for i in range(size - 1):
        rows.add(2 * i + 1, even[i], even[i + 1 :])
        rows.add(2 * i + 2, odd[i], odd[i + 1 :])
    cross = rows.words(2 * size)
    cross[size:] = Chain(code, 1).run(shifted[size:], cross[size:])
    digits = [digit for pair in zip(even, odd, strict=True) for digit in pair]
    total, doubling, adding = [], Chain(code, 1), Chain(code, 1)
    for part in blocks(2 * size, block):
        doubled = doubling.run(cross[part], cross[part])
        total += adding.run(doubled, (code.update("muls", digit, digit) for digit in digits[part]))
    return total


def _distance(code: Code, low: Operand, high: Operand) -> tuple[list[Value], Value]:
    """|low - high|, and a word that is all ones if the difference was negative."""
    minuend, subtrahend = list(_words(code, low)), _words(code, high)
    chain = Chain(code, -1)
    difference = [chain.step(word, next(subtrahend, 0)) for word in minuend]
    sign = code.carry_less_one()
    flipped = (code.update("eors", word, sign) for word in difference)
    return Chain(code, -1).run(flipped, [sign] * len(low)), sign


def _combine(
    code: Code, low: list[Value], high: list[Value], middle: list[Value], sign: Value | None, block: int
) -> list[Value]:
    """With X = 2^(32 half) and U = H + L / X, the product is (L mod X)(1 + X) + U X + U X^2 -+ M X.

    M is subtracted if `sign` is all ones or None.
    """
    half, size, zero = len(low) // 2, len(low) // 2 + len(high), code.constant(0)
    # Beside a shorter H, the sum U may need one more word.
    upper = Chain(code, 1).run(high + [zero] * (len(high) < len(low)), low[half:] + [zero] * size)
    start, addend = low[:half] + upper, upper + [zero] * size
    total, adding, last = low[:half], Chain(code, 1), Chain(code, 1 if sign else -1, takes_carry=bool(sign))
    for part in blocks(size, block):
        words = adding.run(start[part], addend[part])
        if sign is None:
            total += last.run(words, (middle + [zero] * size)[part])
            continue
        if not part.start:
            code.shift("asr", sign, 1)  # The carry completes the negation of M.
        places = range(size)[part]
        total += last.run(
            words, (code.update("eors", middle[i], sign) if i < 2 * half else sign for i in places)
        )
    return total


def product(code: Code, a: Operand, b: Operand, levels: int, block: int) -> list[Value]:
    """By `levels` levels of Karatsuba's method, in its subtractive form."""
    if not levels:
        return _schoolbook_product(code, a, b)
    (a_low, a_high), (b_low, b_high) = _halves(a), _halves(b)
    a_distance, a_sign = _distance(code, a_low, a_high)
    b_distance, b_sign = _distance(code, b_low, b_high)
    sign = code.compute("mvns {0}, {1}", code.update("eors", a_sign, b_sign))
    middle = product(code, a_distance, b_distance, levels - 1, block)
    low = product(code, a_low, b_low, levels - 1, block)
    return _combine(code, low, product(code, a_high, b_high, levels - 1, block), middle, sign, block)


def square(code: Code, a: Operand, levels: int, block: int) -> list[Value]:
    if not levels or len(a) < 4:
        return _schoolbook_square(code, a, block)
    a_low, a_high = _halves(a)
    middle = square(code, _distance(code, a_low, a_high)[0], levels - 1, block)
    low = square(code, a_low, levels - 1, block)
    return _combine(code, low, square(code, a_high, levels - 1, block), middle, None, block)
