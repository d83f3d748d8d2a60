"""The targets and variants, found by listing their folders."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ladderlab.core.errors import InputError
from ladderlab.core.wording import choices
from ladderlab.firmware.cores import Core, all_cores, main_targets
from ladderlab.firmware.tomlfile import check_table, read_toml


def _source_root() -> Path:
    """The folder that holds targets/ and variants/: the installed package, or a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package if (package / "targets" / "common").is_dir() else package.parents[1]


SOURCE_ROOT = _source_root()
TARGETS = SOURCE_ROOT / "targets"
VARIANTS = SOURCE_ROOT / "variants"
COMMON = TARGETS / "common"

PARTS = ("scalar", "start", "swap", "difference")
MAX_STEPS = 1023
_MAX_EXTENDS = 8
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,31}")
_VARIANT_KEYS = {
    "name": str,
    "title": str,
    "extends": str,
    "steps": int,
    "randomized": bool,
    "scalar": str,
    "parts": dict,
    "sources": list,
}
# From the least protected to the most, and the default target first. Any others follow by name.
_ORDER = ("naive", "base", "rand-lite", "rand", "hardened", *main_targets())


@dataclass(frozen=True)
class Target:
    """A board. The four tables are those of its target.toml, merged over the one that it extends."""

    name: str
    title: str
    aliases: tuple[str, ...]
    folders: tuple[Path, ...]
    """Its own folder, then those of the targets that it extends."""
    chip: Mapping[str, Any] = field(hash=False)
    chipwhisperer: Mapping[str, Any] = field(hash=False)
    build: Mapping[str, Any] = field(hash=False)
    fields: Mapping[str, list[str]] = field(hash=False)

    @property
    def folder(self) -> Path:
        return self.folders[0]

    @property
    def core(self) -> Core:
        return all_cores()[self.chip["core"]]

    @property
    def reference(self) -> str:
        """What `load_target` takes to get this target again: its name, or an outside board's folder."""
        return self.name if self.folder.parent == TARGETS else str(self.folder)

    def find(self, name: str) -> Path:
        """The file `name` of this target, or of one that it extends."""
        return _find(name, self.folders, f"target {self.name}")

    def field_name(self, name: str | None) -> str:
        """The field arithmetic that `--field` picks: the first, if None."""
        if name is None:
            return next(iter(self.fields))
        if name.strip().lower() not in self.fields:
            raise InputError(f"{self.name} has no field arithmetic {name!r}. {choices(name, self.fields)}")
        return name.strip().lower()


@dataclass(frozen=True)
class Variant:
    """A choice of countermeasures."""

    name: str
    title: str
    steps: int
    randomized: bool
    """Whether each run needs a seed."""
    scalar: Literal["key", "blinded"]
    """What the swap bits spell: the clamped key, or the key plus a multiple of the point's group order."""
    parts: Mapping[str, Path] = field(default_factory=dict, hash=False, compare=False)
    sources: tuple[Path, ...] = field(default=(), compare=False)
    path: Path | None = field(default=None, compare=False)
    """Its TOML. A variant restored from a capture has no files."""


def target_names() -> list[str]:
    return _in_order(table["name"] for table in _target_tables().values())


def variant_names() -> list[str]:
    return _in_order(path.stem for path in VARIANTS.glob("*.toml"))


def load_target(name: str | os.PathLike[str] | Target) -> Target:
    """The target with this name, folder name or ChipWhisperer platform name, in either case."""
    if isinstance(name, Target):
        return name
    name = os.fspath(name)
    for folder, table in _target_tables().items():
        known = (table["name"], folder.name, *table.get("aliases", ()))
        if name.strip().lower() in map(str.lower, known):
            return _make_target(folder, table)
    raise InputError(f"unknown target {name!r}. {choices(name, target_names())}")


def load_variant(name: str | os.PathLike[str] | Variant) -> Variant:
    """A built-in variant by its name, or a user's by the path of its TOML."""
    if isinstance(name, Variant):
        return name
    return _read_variant(_variant_path(os.fspath(name), Path()), _MAX_EXTENDS)


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (_ORDER.index(name) if name in _ORDER else len(_ORDER), name))


def _find(name: object, folders: Iterable[Path], where: str) -> Path:
    if not isinstance(name, str) or "\0" in name:
        raise InputError(f"{where}: {name!r} is not a file name in quotes")
    for folder in folders:
        path = folder / name.replace("\\", "/")
        if os.path.isfile(path):
            return path.resolve()
    raise InputError(f"{where}: cannot find the file {name!r}")


def _target_tables() -> dict[Path, dict[str, Any]]:
    return {path.parent: read_toml(path) for path in sorted(TARGETS.glob("*/target.toml"))}


def _make_target(folder: Path, table: dict[str, Any]) -> Target:
    parent = load_target(table["extends"]) if "extends" in table else None
    tables = {
        key: {**(getattr(parent, key) if parent else {}), **table.get(key, {})}
        for key in ("chip", "chipwhisperer", "build", "fields")
    }
    # The first field is the default, and a target's own come before those that it inherits.
    tables["fields"] = {**table.get("fields", {}), **tables["fields"]}
    return Target(
        name=table["name"],
        title=table.get("title", table["name"]),
        aliases=tuple(table.get("aliases", ())),
        folders=(folder, *(parent.folders if parent else ())),
        **tables,
    )


def _variant_path(name: str, folder: Path) -> Path:
    name = name.strip()
    if name.lower() in variant_names():
        return VARIANTS / f"{name.lower()}.toml"
    if "\0" not in name and (name.lower().endswith(".toml") or os.path.isfile(folder / name)):
        return folder / os.path.expanduser(name)
    raise InputError(
        f"unknown variant {name!r}. {choices(name, variant_names())}, or the path of a .toml file"
    )


def _read_variant(path: Path, depth: int) -> Variant:
    if depth == 0:
        raise InputError(f"{path}: `extends` goes in a circle, or more than {_MAX_EXTENDS} files deep")
    table = read_toml(path)
    where = str(path)
    check_table(table, _VARIANT_KEYS, where)
    check_table(table.get("parts", {}), dict.fromkeys(PARTS, str), f"{where}, [parts]")

    parent = Variant("", "", steps=255, randomized=False, scalar="key")
    if "extends" in table:
        parent = _read_variant(_variant_path(table["extends"], path.parent), depth - 1)
    folders = (path.parent, VARIANTS)
    name = table.get("name", re.sub(r"[^A-Za-z0-9._-]+", "-", path.stem).strip("._-")[:32] or "custom")
    variant = Variant(
        name=name,
        title=table.get("title", name),
        steps=table.get("steps", parent.steps),
        randomized=table.get("randomized", parent.randomized),
        scalar=table.get("scalar", parent.scalar),
        parts={
            **parent.parts,
            **{part: _find(file, folders, where) for part, file in table.get("parts", {}).items()},
        },
        sources=(*parent.sources, *(_find(file, folders, where) for file in table.get("sources", ()))),
        path=path.resolve(),
    )
    check_variant(variant, where)
    if lacking := [part for part in PARTS if part not in variant.parts]:
        raise InputError(f'{where}: [parts] lacks {", ".join(lacking)}. Name them, or add extends = "base"')
    if "scalar" in table.get("parts", {}) and "scalar" not in table:
        raise InputError(f'{where}: with a scalar part of its own, it must say scalar = "key" or "blinded"')
    if name.lower() in variant_names() and path.resolve().parent != VARIANTS:
        raise InputError(f"{where}: {name!r} is the name of a built-in variant. Set another with name = ...")
    return variant


def check_variant(variant: Variant, where: str) -> None:
    """Refuse values that no ladder can have."""
    if not _NAME.fullmatch(variant.name):
        raise InputError(
            f"{where}: the name must be 1 to 32 letters, digits, '.', '_' or '-', not {variant.name!r}"
        )
    if not 255 <= variant.steps <= MAX_STEPS:
        raise InputError(f"{where}: steps must be from 255 to {MAX_STEPS}, not {variant.steps}")
    if variant.scalar not in ("key", "blinded"):
        raise InputError(f'{where}: scalar must be "key" or "blinded", not {variant.scalar!r}')
    if variant.scalar == "blinded" and variant.steps < 263:
        raise InputError(f"{where}: a blinded scalar needs at least 263 steps, not {variant.steps}")
