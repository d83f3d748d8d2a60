"""What the firmware of these curves is built from."""

from ladderlab.core.operation import Sources
from ladderlab.operations.weierstrass.curves import Curve


def sources_of(curve: Curve) -> Sources:
    def element(number: int) -> str:
        return _listed(number * curve.radix % curve.p, curve.element_bytes)

    return Sources(
        family="weierstrass",
        ladder=(
            "ladder.c",
            "helpers.c",
            "elements.c",
            "keys.c",
            "shares.c",
            "result_shared.c",
            "signed_swap.c",
        ),
        portable=("weierstrass/field_portable.c", "weierstrass/invert.c.py"),
        routines={"fe_add": 3, "fe_sub": 3, "fe_mul": 3, "fe_sqr": 2, "fe_invert": 2, "point_cswap": 3},
        macros={
            "FIELD_BYTES": str(curve.element_bytes),
            "FIELD_PRIME": _listed(curve.p, curve.element_bytes),
            "FIELD_ONE": element(1),
            "FIELD_RADIX": element(curve.radix),
            "CURVE_B": element(curve.b),
            "CURVE_ORDER": _listed(curve.order, curve.key_bytes),
            "CURVE_ORDER_TIMES_4": _listed(4 * curve.order, curve.element_bytes + 1),
        },
        script_arguments=(hex(curve.p),),
    )


def _listed(number: int, size: int) -> str:
    """A number's bytes as C lists them, the lowest first."""
    return ",".join(map(str, number.to_bytes(size, "little")))
