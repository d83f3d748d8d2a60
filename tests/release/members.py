"""Describes the attributes of an object, and finds the changes that would break its user."""

import inspect
from collections.abc import Mapping
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from release.signatures import broken_calls, parameters

_KINDS = {
    "bool": bool | np.bool_,
    "int": Integral,
    "real": Real,
    "str": str,
    "bytes": bytes,
    "path": Path,
    "array": np.ndarray,
    "tuple": tuple,
    "list": list,
    "mapping": Mapping,
    "object": object,
}
_PROTOCOLS = ("__len__", "__getitem__", "__iter__", "__array__", "__enter__", "__exit__", "_repr_png_")
# A firmware and a capture are described once, by themselves. The others are the package's own machinery.
_NOT_ENTERED = ("Firmware", "Capture", "Program", "ForeignProgram")


def _public_names(value):
    inherited = dir(tuple) if isinstance(value, tuple) else ()
    return [name for name in dir(value) if (name[0] != "_" or name in _PROTOCOLS) and name not in inherited]


def members(value, path=""):
    """What is at each path, such as `.peaks[].line`: a kind of value, a method's parameters, or None."""
    if value is None:
        return {path: None}
    if inspect.isroutine(value):
        return {path: "object" if path.endswith("__") else parameters(value)}
    found = {path: next(name for name, kind in _KINDS.items() if isinstance(value, kind))}
    inner = []
    if type(value).__module__.startswith("ladderlab"):
        if not path or type(value).__name__ not in _NOT_ENTERED:
            inner = [(f"{path}.{name}", getattr(value, name)) for name in _public_names(value)]
        if hasattr(value, "_fields"):
            found[f"{path}._fields"] = list(value._fields)
    elif isinstance(value, tuple | list):
        inner = [(f"{path}[]", item) for item in value]
    for where, item in inner:
        for deeper, kind in members(item, where).items():
            if found.get(deeper) is None:
                found[deeper] = kind
    return found


def _reach(root, path):
    """Every value at `path` that is not None."""
    values = [root]
    for step in path.replace("[]", ".[]").split(".")[1:]:
        if step == "[]":
            values = [item for value in values for item in value]
        else:
            values = [getattr(value, step) for value in values]
        values = [value for value in values if value is not None]
    return values


def broken_members(root, released):
    """A sentence for each `released` member that is missing, or is not what it was."""
    problems = []
    for path, old in released.items():
        try:
            values = _reach(root, path)
        except AttributeError as error:
            problems.append(f"{path} is missing: {error}")
            continue
        if old is None:
            continue
        if not values:
            problems.append(f"{path} has no value")
        elif isinstance(old, dict):
            problems += [f"{path}: {problem}" for problem in broken_calls(values[0], old)]
        elif isinstance(old, list):
            if list(values[0]) != old:
                problems.append(f"{path} unpacks as {values[0]}, not as {old}")
        elif not any(isinstance(value, _KINDS[old]) for value in values):
            problems.append(f"{path} was a {old}, and is a {type(values[0]).__name__}")
    return problems
