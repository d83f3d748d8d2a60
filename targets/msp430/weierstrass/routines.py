"""Everything that field.h asks of a target, but the inversion."""

from collections.abc import Callable, Sequence

import linear
import sums
from montgomery import Product
from scans import Scan

# r4-r11 and r15 are free, and an addition needs one of them for its carries.
CHUNK_SIZES = range(1, 9)


def field_assembly(timings: Sequence[str], scan: Callable[..., Scan]) -> str:
    """Whether a register repays its push and pop depends on the chip, so the sums try every number."""
    products = [Product(timings, scan, square=square).text() for square in (False, True)]
    others = [
        min((write(timings, size) for size in CHUNK_SIZES), key=lambda code: code.total(timings[0])).text()
        for write in (sums.add, sums.subtract)
    ]
    return "\n".join([*products, *others, linear.swap(sums.WORDS, timings)])
