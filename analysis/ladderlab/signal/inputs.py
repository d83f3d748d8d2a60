"""Checks the arrays that users give to the public tools, and scales them as the tools expect."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladderlab.core.arrays import Floats
from ladderlab.core.errors import InputError
from ladderlab.core.wording import counted, option

_SAMPLE_BITS = 16
"""The tools' constants were chosen on samples of this size."""


def require_shape(keyword: str, shape: tuple[int, ...], **fewest: int) -> None:
    """Require an axis for each name in `fewest`, in that order, with at least so many entries."""
    if len(shape) != len(fewest):
        wanted = " x ".join(f"{noun}s" for noun in fewest)
        raise InputError(
            f"{option(keyword)} must be a {len(fewest)}-D array of {wanted}, but its shape is {shape}"
        )
    for size, (noun, least) in zip(shape, fewest.items(), strict=True):
        if size < least:
            raise InputError(f"{option(keyword)} needs at least {counted(least, noun)}, and has {size:,}")


def real_array(keyword: str, values: ArrayLike, first_row: int = 0) -> NDArray[Any]:
    """`values` as an array of finite real numbers. It may share their memory, so it must not be changed.

    `first_row` is where `values` starts in the argument, if it is only a part of that.
    """
    name = option(keyword)
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values: fill them in, or leave them out")
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {name} must all have the same length") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not values of the type {array.dtype.name}")
    if array.dtype.kind == "f" and array.ndim and not (finite := np.isfinite(array)).all():
        first, *others = np.unravel_index(finite.argmin(), array.shape)
        place = ", ".join(map(str, (first_row + first, *others)))
        raise InputError(f"{name} holds NaN or infinity, first at [{place}]")
    return array


def checked(keyword: str, values: ArrayLike, **fewest: int) -> NDArray[Any]:
    """The `real_array` of `values`, if `require_shape` accepts it."""
    array = real_array(keyword, values)
    require_shape(keyword, array.shape, **fewest)
    return array


class Scaled(NamedTuple):
    """An array as `samples * unit + offset`, where the samples span the range of a 16-bit converter."""

    samples: Floats
    unit: float
    offset: Any
    """One number for a trace, and one for each column of a table."""


def scaled(array: NDArray[Any]) -> Scaled:
    """A copy of `array` in which neither its unit nor a large offset costs float32 its precision."""
    exact = array.astype(np.float64)
    offset = exact.min(axis=0) / 2 + exact.max(axis=0) / 2
    exact -= offset
    # The unit is a power of two, so that whole numbers of up to 24 bits come back exactly.
    exponent = int(np.frexp(exact.max())[1]) - (_SAMPLE_BITS - 1)
    return Scaled(np.ldexp(exact, -exponent, out=exact).astype(np.float32), 2.0**exponent, offset)
