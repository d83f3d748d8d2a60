"""Lets commands share options.

A parameter whose type is an `OptionGroup` dataclass becomes one flag for each field. The parameter of type
`Output` becomes `--json` and `--debug`.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_type_hints

import typer

from ladderlab.cli.options import OptionGroup
from ladderlab.cli.output import Output
from ladderlab.core.counts import parse_count

_JSON = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
_DEBUG = Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")]


def _flag(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    kind, how = get_args(annotation)
    if kind in (int, int | None):
        how.parser = lambda typed: parse_count(str(typed), how.default)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def wire(command: Callable[..., None]) -> Callable[..., None]:
    """`command` with the flat signature that Typer reads."""
    hints = get_type_hints(command, include_extras=True)
    flags: list[inspect.Parameter] = []
    groups: dict[str, type[OptionGroup]] = {}
    outputs = []
    for name, parameter in inspect.signature(command).parameters.items():
        hint = hints[name]
        if hint is Output:
            outputs.append(name)
        elif inspect.isclass(hint) and issubclass(hint, OptionGroup):
            groups[name] = hint
            types = get_type_hints(hint, include_extras=True)
            flags += [
                _flag(field.name, types[field.name], field.default) for field in dataclasses.fields(hint)
            ]
        else:
            flags.append(_flag(name, hint, parameter.default))
    flags += [_flag("as_json", _JSON, False), _flag("debug", _DEBUG, False)]

    def wired(*, as_json: bool, debug: bool, **values: Any) -> None:
        built = {
            name: group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        with Output(as_json=as_json) as output:
            command(**values, **built, **dict.fromkeys(outputs, output))

    wired.__doc__ = command.__doc__
    wired.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    wired.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return wired
