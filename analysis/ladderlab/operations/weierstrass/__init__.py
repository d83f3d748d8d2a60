"""ECDH on four short Weierstrass curves, by the co-Z ladder of Wenger, Unterluggauer and Werner."""

from ladderlab.operations.weierstrass.curves import CURVES, Curve, Point
from ladderlab.operations.weierstrass.operation import OPERATIONS, Ecdh

__all__ = ["CURVES", "OPERATIONS", "Curve", "Ecdh", "Point"]
