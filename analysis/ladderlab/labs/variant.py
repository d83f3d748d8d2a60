"""Turns C code in a notebook's cell into a variant."""

from __future__ import annotations

import json
import re
from pathlib import Path

from ladderlab.core.errors import InputError

_FOLDER = Path("countermeasures")
_NOTE = "Written by write_variant(), which overwrites it: edit the notebook's cell, or a copy."


def write_variant(name: str, *, extends: str | Path, randomized: bool = False, **parts: str) -> Path:
    """Write countermeasures/NAME.toml and a C file for each part, such as `swap=CODE`.

    The result is the path of the TOML. `extends` is a built-in variant, or such a path. `randomized` is for
    code that is the first to call `random_bytes`.
    """
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,31}", name, re.ASCII):
        raise InputError(f"{name!r} cannot name a variant: use up to 32 letters, digits, _ and -")
    parent = extends.resolve().as_posix() if isinstance(extends, Path) else extends
    if isinstance(extends, Path) and extends.resolve().parent == _FOLDER.resolve():
        parent = extends.name
    lines = [f"# {_NOTE}", f"extends = {json.dumps(parent, ensure_ascii=False)}"]
    if randomized:
        lines.append("randomized = true")
    lines += ["", "[parts]"]
    _FOLDER.mkdir(exist_ok=True)
    for part, code in parts.items():
        # The note goes last, so that the compiler's line numbers are the string's.
        (_FOLDER / f"{name}_{part}.c").write_text(f"{code}\n/* {_NOTE} */\n", encoding="utf-8")
        lines.append(f'{part} = "{name}_{part}.c"')
    path = _FOLDER / f"{name}.toml"
    path.write_text("\n".join([*lines, ""]), encoding="utf-8")
    return path
