"""The options of a build, in a TOML file beside the user's code."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ladderlab.core.errors import InputError
from ladderlab.core.schema import Schema, must_be
from ladderlab.firmware.catalog import is_built_in_target
from ladderlab.firmware.external.own_compiler import split_command
from ladderlab.firmware.tomlfile import read_toml

_Texts = Annotated[str | list[str], must_be("text in quotes, or a list of such texts")]
_Words = Annotated[str | list[str | int], must_be('text in quotes, such as "out:64,secret:32", or a list')]


class _ConfigFile(Schema):
    """The keywords of `ladderlab.build`."""

    target: str | None = None
    curve: str | None = None
    variant: str | None = None
    validates: bool | None = Field(default=None, alias="validate")
    field: str | None = None
    source: _Texts | None = None
    elf: str | None = None
    function: str | None = None
    args: _Words | None = None
    returns: str | None = None
    setup: str | None = None
    secret: str | None = None
    rng_function: str | None = None
    rng_args: _Words | None = None
    include: _Texts | None = None
    define: (
        Annotated[_Texts | dict[str, str | int | bool], must_be('a list such as ["NAME=1"], or a table')]
        | None
    ) = None
    opt: Annotated[str | int, must_be('a level, such as 2 or "s"')] | None = None
    compiler: str | None = None


def read_config(path: Path) -> dict[str, Any]:
    """The keywords that the file sets. Its paths count from its own folder."""
    table: dict[str, Any] = {}
    for key, value in read_toml(path).items():
        keyword = key.lower().lstrip("-").replace("-", "_")
        if keyword in table:
            raise InputError(f"{path}: {keyword} is set twice, in two spellings")
        table[keyword] = value
    _ConfigFile.parse(table, path)

    def beside(name: str) -> str:
        return os.path.normpath(path.parent / os.path.expanduser(name.strip().replace("\\", "/")))

    for keyword in table.keys() & {"source", "include"}:
        names = table[keyword]
        table[keyword] = [beside(name) for name in ([names] if isinstance(names, str) else names)]
    is_path = {
        "elf": lambda _: True,
        "target": lambda name: not is_built_in_target(name) and os.path.exists(beside(name)),
        "variant": lambda name: name.strip().lower().endswith(".toml"),
        "compiler": lambda command: bool({"/", "\\"} & set(split_command(command)[0])),
    }
    for keyword in table.keys() & is_path.keys():
        if is_path[keyword](table[keyword]):
            table[keyword] = (
                os.path.abspath(beside(table[keyword])) if keyword == "compiler" else beside(table[keyword])
            )
    return table
