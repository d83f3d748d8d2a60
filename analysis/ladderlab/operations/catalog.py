"""The operations that users can name."""

import re

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation, Sizes
from ladderlab.core.wording import choices
from ladderlab.operations import weierstrass
from ladderlab.operations.custom import custom_operation
from ladderlab.operations.x25519 import X25519

DEFAULT_OPERATION: Operation = X25519
OPERATIONS: tuple[Operation, ...] = (X25519, *weierstrass.OPERATIONS)


def load_operation(curve: str | Operation | None) -> Operation:
    """The operation on a curve, by any of its names, such as "secp256r1", "p256" or "NIST P-256"."""
    if curve is None or isinstance(curve, Operation):
        return curve or DEFAULT_OPERATION
    wanted = re.sub(r"[\s_\-\u2010-\u2015]", "", str(curve)).lower()
    for operation in OPERATIONS:
        if wanted in (operation.name, *operation.aliases):
            return operation
    raise InputError(f"unknown curve {curve!r}. {choices(str(curve), [each.name for each in OPERATIONS])}")


def restore_operation(curve: str | None, sizes: Sizes | None) -> Operation:
    """The operation whose `naming` has these fields."""
    if sizes is None:
        return load_operation(curve)
    if curve is None:
        return custom_operation(sizes)
    found = load_operation(curve).output_forms().get(sizes.output)
    if found is None or found.sizes != sizes:
        raise InputError(
            f"no function on {curve} has a key, point and output of {', '.join(map(str, sizes))} bytes"
        )
    return found
