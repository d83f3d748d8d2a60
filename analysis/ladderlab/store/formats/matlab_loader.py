"""A program that saves the arrays of a .mat file up to version 7 as 0.npy, 1.npy and so on.

It runs in a process of its own, because SciPy's reader crashes on some damaged files. It prints the arrays'
names as JSON, or else an object that says what went wrong.
"""

import json
import math
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat, whosmat


def _unpacked(place: str, value: Any) -> dict[str, NDArray[Any]]:
    """The arrays in a variable. A struct gives its fields, and cells of one size give the rows of a table."""
    if not isinstance(value, np.ndarray) or not value.size:
        return {}
    if value.dtype.names:
        found: dict[str, NDArray[Any]] = {}
        for name in value.dtype.names:
            found |= _unpacked(f"{place}/{name}", value[name].item() if value.size == 1 else value[name])
        return found
    if value.dtype.hasobject:
        cells = [np.squeeze(cell) for cell in value.ravel(order="F")]
        if len({(cell.shape, cell.dtype.kind) for cell in cells}) > 1 or cells[0].dtype.kind in "OV":
            return {}
        value = np.stack(cells)
    return {place: value}


def main(path: Path, folder: Path, most_values: int) -> object:
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="error"):
            if sum(math.prod(shape) for _, shape, _ in whosmat(file)) > most_values:
                return {"too_large": True}
            variables = loadmat(file)
        arrays: dict[str, NDArray[Any]] = {}
        for name, value in variables.items():
            arrays |= {} if name.startswith("__") else _unpacked(name, value)
    except Exception as error:
        return {"damage": str(error) or type(error).__name__}
    try:
        for number, array in enumerate(arrays.values()):
            with (folder / f"{number}.npy").open("wb") as file:
                np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
                # Unlike np.save, a plain write gives a full disk its error number.
                file.write(array.ravel(order="A").view(np.uint8).data)
    except OSError as error:
        return {"errno": error.errno}
    return list(arrays)


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))))
