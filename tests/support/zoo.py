"""The flawed firmware in tests/zoo/, and the same firmware with its flaw removed."""

import shutil
from pathlib import Path

ZOO = Path(__file__).resolve().parents[1] / "zoo"


def flawed(name):
    return ZOO / "variants" / f"{name}.toml"


def mended(folder, kind="variants"):
    """A copy of a folder of the zoo, in which each C file defines MENDED. Its lines keep their numbers."""
    copy = Path(shutil.copytree(ZOO / kind, folder / kind))
    for source in copy.glob("*.c"):
        source.write_text(f"#define MENDED\n#line 1\n{source.read_text(encoding='utf-8')}", encoding="utf-8")
    return copy


def variant_with(folder, part, code, extends="rand", name="mine"):
    """The TOML of a variant that has this C code as one of its parts."""
    (folder / f"{name}.c").write_text(f'#include "ladder.h"\n#include "random.h"\n{code}', encoding="utf-8")
    text = f'name = "{name}"\nextends = "{extends}"\nrandomized = true\n[parts]\n{part} = "{name}.c"\n'
    (folder / f"{name}.toml").write_text(text, encoding="utf-8")
    return folder / f"{name}.toml"
