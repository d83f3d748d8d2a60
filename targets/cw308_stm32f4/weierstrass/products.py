"""Products, and their Montgomery reduction. A number is a list of words, the lowest first."""

from collections import defaultdict

from arm_code import WORD, WORDS, Value
from prime import digits
from straight_line import Code


class Columns:
    """A sum of words and of products of words, which is added up a column at a time, from the lowest."""

    def __init__(self, code: Code) -> None:
        self.words: dict[int, list[Value]] = defaultdict(list)
        self.products: dict[int, list[tuple[Value, Value]]] = defaultdict(list)
        self.has_carry = False
        """Whether the carry flag belongs to the next column."""
        self._code = code

    def _multiply_add(self, column: int, a: Value, b: Value, addends: int) -> None:
        words = self.words[column]
        low, high = self._code.multiply_add(a, b, *(words.pop() for _ in range(min(addends, len(words)))))
        words.append(low)
        self.words[column + 1].append(high)

    def total(self, column: int) -> Value:
        """Adds up a column, and passes its carries to the next."""
        code, words, products = self._code, self.words[column], self.products[column]
        while products:
            # Each product takes in one more word. Where they are too few, the first takes none.
            addends = 0 if len(words) < len(products) else 2
            self._multiply_add(column, *products.pop(0), addends)
        while len(words) > 2:
            self._multiply_add(column, words.pop(0), code.constant(1), 2)
        if len(words) == 1 and not self.has_carry:
            return words.pop()
        add = "adcs" if self.has_carry else "adds"
        self.has_carry = True
        return code.compute(f"{add} {{0}}, {{1}}, {'{2}' if len(words) == 2 else '#0'}", *words)


def product(code: Code, a: Value, b: Value, width: int) -> list[Value]:
    """The product of the elements at two addresses. It keeps `width` words of a in registers at a time."""
    total: dict[int, Value] = {}
    for first in range(0, WORDS, width):
        strip = [code.load(a, i) for i in range(first, min(first + width, WORDS))]
        running: list[Value] = []
        for j in range(WORDS):
            factor = code.load(b, j)
            # The lowest word of the row takes in what the earlier strips left in its column.
            carry = [total[first + j]] if first + j in total else []
            row = []
            for i, word in enumerate(strip):
                low, high = code.multiply_add(word, factor, *running[i : i + 1], *carry)
                row.append(low)
                carry = [high]
            total[first + j], *running = *row, *carry
        total.update(enumerate(running, first + WORDS))
    return list(total.values())


def square(code: Code, a: Value) -> list[Value]:
    """The square of x, at address a: the sum of x[i] (x[i] 2^(32 i) + 2 (x mod 2^(32 i))) 2^(32 i).

    Word i is doubled after column 2 i, the last to need it as it is. The carry flag runs from one doubling to
    the next. The bit that leaves word i is worth one more x[i + 1] beside the square of that.
    """
    x, columns, total = [code.load(a, i) for i in range(WORDS)], Columns(code), []
    for column in range(2 * WORDS):
        i, is_odd = divmod(column, 2)
        if is_odd and i + 1 < WORDS:
            columns.words[column + 1].append(code.compute("and {0}, {1}, {2}, asr #31", x[i + 1], x[i]))
            x[i] = code.compute(f"{'adcs' if i else 'adds'} {{0}}, {{1}}, {{1}}", x[i])
        below = range(max(0, column - WORDS + 1), i + 1)
        columns.products[column] = [(x[j], x[column - j]) for j in below]
        total.append(columns.total(column))
    return total


def clear_low_half(code: Code, number: list[Value], modulus: int) -> tuple[list[Value], Columns]:
    """Adds the multiple q of an odd `modulus` that clears a product's low half. Returns q, and the sum.

    Only digits of the modulus that are not 0 cost anything. A lowest digit of -1 is free as well: each word
    of q is then the word that it clears.
    """
    is_free = modulus & WORD == WORD
    lowest, *others = digits(modulus + is_free, 32)
    columns, quotient = Columns(code), []
    for column, word in enumerate(number):
        columns.words[column].append(word)
    for column in range(WORDS):
        q = word = columns.total(column)
        if not is_free:
            q = code.compute("mul {0}, {1}, {2}", word, code.constant(pow(-lowest, -1, WORD + 1)))
            columns.words[column + 1].append(code.multiply_add(q, code.constant(lowest), word)[1])
        for above, digit in enumerate(others, column + 1):
            if digit == 1:
                columns.words[above].insert(0, q)
            elif digit:
                columns.products[above].append((q, code.constant(digit)))
        quotient.append(q)
    return quotient, columns
