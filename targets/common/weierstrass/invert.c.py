"""Prints an inversion by Fermat's little theorem."""

import re

from prime import PRIME


def chain(prime: int) -> list[str]:
    """Statements that raise runs[0] to the power prime - 2, in r. runs[i] is its power 2^(2^i) - 1."""
    ones, *later = re.findall("0*1+", f"{prime - 2:b}")
    top = len(ones).bit_length() - 1
    lines = [f"square_then_mul(&runs[{i + 1}], &runs[{i}], {1 << i}, &runs[{i}]);" for i in range(top)]
    power = f"&runs[{top}]"
    for group in (ones[1 << top :], *later):
        zeros, left = group.count("0"), group.count("1")
        while left:
            run = min(top, left.bit_length() - 1)
            lines.append(f"square_then_mul(r, {power}, {zeros + (1 << run)}, &runs[{run}]);")
            power, zeros, left = "r", 0, left - (1 << run)
    return [f"fe runs[{top + 1}];", "runs[0] = *a;", *lines]


STATEMENTS = "\n    ".join(chain(PRIME))
print(f"""/* Inversion by Fermat's little theorem. The exponent p - 2 is put together from runs of ones. */
#include "field.h"

/* r = a^(2^count) b, for count > 0. r may be a, but not b. */
__attribute__((noinline)) static void square_then_mul(fe *r, const fe *a, uint8_t count, const fe *b)
{{
    fe_sqr(r, a);
    while (--count)
        fe_sqr(r, r);
    fe_mul(r, r, b);
}}

void fe_invert(fe *r, const fe *a)
{{
    {STATEMENTS}
}}""")
