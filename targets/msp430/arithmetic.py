"""Everything that field.h asks of a target."""

import linear
from multiplier import ADDRESSES
from products import Product


def field_assembly(limb: int) -> str:
    """`limb` is the width of the multiplier in words."""
    definitions = "".join(f"#define {name} {address:#06x}\n" for name, address in ADDRESSES.items())
    products = [Product(limb, square=square).text() for square in (False, True)]
    others = [linear.add(), linear.subtract(), linear.a24_add(), linear.reduce(), linear.swap()]
    return "\n".join([definitions, *products, *others])
