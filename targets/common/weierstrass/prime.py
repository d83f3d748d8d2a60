"""The prime that a generator of field arithmetic is run for. The build gives it as the first argument."""

import sys

PRIME = int(sys.argv[1], 16)
BITS = PRIME.bit_length()


def digits(number: int, width: int) -> list[int]:
    """A number of the prime's length in digits of `width` bits, the lowest first."""
    return [number >> shift & (1 << width) - 1 for shift in range(0, BITS, width)]


def terms(number: int = PRIME) -> dict[int, int]:
    """The fewest powers of two that add up to a number: for each exponent, its sign, the lowest first."""
    found = {}
    for exponent in range(number.bit_length() + 1):
        if number >> exponent & 1:
            found[exponent] = -1 if number >> exponent & 2 else 1
            number -= found[exponent] << exponent
    return found
