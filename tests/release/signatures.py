"""Describes a function's parameters, and finds the changes that would break a caller."""

import inspect

_POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
_VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def parameters(function):
    """For each parameter's name: its kind, its position if it has one, and its default if it has one."""
    described = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        described[each.name] = {"kind": each.kind.name}
        if each.kind.name in _POSITIONAL:
            described[each.name]["position"] = position
        if each.default is not each.empty:
            described[each.name]["default"] = repr(each.default)
    return described


def broken_calls(function, released):
    """A sentence for each change from the `released` parameters that is more than an addition."""
    found = parameters(function)
    problems = []
    for name, old in released.items():
        if old["kind"] in _VARIADIC:
            if old["kind"] not in [new["kind"] for new in found.values()]:
                problems.append(f"the variadic parameter {name} is missing")
        elif name not in found or not old.items() <= found[name].items():
            problems.append(f"the parameter {name} was {old}, and is {found.get(name, 'missing')}")
    for name, new in found.items():
        if name not in released and new["kind"] not in _VARIADIC and "default" not in new:
            problems.append(f"the new parameter {name} has no default")
    return problems
