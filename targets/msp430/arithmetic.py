"""Everything that field.h asks of a target, but the inversion."""

import linear
from multiplier import DEFINITIONS
from products import Product


def field_assembly(limb: int) -> str:
    """`limb` is the width of the multiplier in words."""
    products = [Product(limb, square=square).text() for square in (False, True)]
    others = [linear.add(), linear.subtract(), linear.a24_add(), linear.reduce(limb), linear.swap()]
    return "\n".join([DEFINITIONS, *products, *others])
