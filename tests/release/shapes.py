"""Describes the fields of a JSON value, and finds the changes that would break a reader."""

import json
from collections import defaultdict

_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def fields(value):
    """The types found at each path, such as `.peaks[].line`."""
    found = defaultdict(set)

    def visit(path, item):
        found[path].add(_TYPES[type(item)])
        if isinstance(item, dict):
            for key, inner in item.items():
                visit(f"{path}.{key}", inner)
        elif isinstance(item, list):
            for inner in item:
                visit(f"{path}[]", inner)

    visit("", json.loads(json.dumps(value)))
    return {path: sorted(types) for path, types in found.items()}


def broken_fields(value, released):
    """A sentence for each `released` field that is missing or has lost a type. A null only has to exist."""
    found = fields(value)
    return [
        f"{path} was {types}, and is {found.get(path, 'missing')}"
        for path, types in released.items()
        if path not in found or not set(types) - {"null"} <= set(found[path])
    ]
