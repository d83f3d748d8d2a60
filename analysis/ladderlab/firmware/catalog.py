"""Loads targets and variants: the package's own by listing their folders, and a user's by its path."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.core.wording import choices, option
from ladderlab.firmware.cores import all_cores, main_targets
from ladderlab.firmware.folders import COMMON, SOURCE_ROOT, TARGETS, VARIANTS, find_file
from ladderlab.firmware.leakage import CLASSIC, Leakage
from ladderlab.firmware.names import name_from
from ladderlab.firmware.target import Family, Tables, Target, TargetFile
from ladderlab.firmware.tomlfile import read_toml
from ladderlab.firmware.variant import Parts, Variant, VariantFile, check_variant, plain_steps
from ladderlab.operations.catalog import DEFAULT_OPERATION, OPERATIONS

__all__ = [
    "COMMON",
    "SOURCE_ROOT",
    "TARGETS",
    "VARIANTS",
    "Target",
    "Variant",
    "boardless_target",
    "built_in_target",
    "is_built_in_target",
    "load_target",
    "load_variant",
    "target_names",
    "variant_names",
]

_TARGET_FILE, _LEAKAGE_FILE = "target.toml", "leakage.toml"
_MAX_EXTENDS = 8
# Variants go from the least protected to the most, and targets by their cores. Any others follow by name.
_ORDER = ("naive", "indexed", "base", "rand-lite", "rand", "lean", "hardened", *main_targets())


def target_names() -> list[str]:
    """The names of the built-in targets."""
    return _in_order(file.name for file in _built_in_files().values())


def variant_names(operation: Operation = DEFAULT_OPERATION) -> list[str]:
    """The names of an operation's built-in variants."""
    return _in_order(path.stem for path in (VARIANTS / operation.sources.family).glob("*.toml"))


def load_target(name: PathLike | Target) -> Target:
    """A built-in target by its name, folder name or ChipWhisperer platform name, in either case.

    A user's board is given by the path of its folder, or of its target.toml.
    """
    if isinstance(name, Target):
        return name
    return _read_target(_target_folder(name, Path()), _MAX_EXTENDS)


def is_built_in_target(name: str) -> bool:
    return _built_in_folder(name) is not None


def built_in_target(name: str) -> Target:
    """Like `load_target`, for a name from a stored file, which must never be taken for a path."""
    if folder := _built_in_folder(name):
        return _read_target(folder, _MAX_EXTENDS)
    if target := boardless_target(name):
        return target
    raise InputError(f"unknown target {name!r}. {choices(name, target_names())}")


def boardless_target(name: str) -> Target | None:
    """The target of this name that is only a core, if there is one. It runs other toolchains' images."""
    for core in all_cores().values():
        if core.boardless and core.default_target == name.strip().lower():
            board, power = map(built_in_target, (core.boardless.code_of, core.boardless.power_of))
            chip = {**board.chip, "core": core.name, "timings": list(core.timings), **core.boardless.chip}
            named = replace(board, name=core.default_target, title=core.title, aliases=(), chipwhisperer={})
            named = replace(named, chip=chip, build={**board.build, **core.boardless.build})
            return replace(named, leakage=power.leakage, model=power.model, stand_in=board)
    return None


def load_variant(name: PathLike | Variant, operation: Operation = DEFAULT_OPERATION) -> Variant:
    """A built-in variant by its name, or a user's by the path of its TOML. A `Variant` stays as it is."""
    if isinstance(name, Variant):
        return name
    return _read_variant(_variant_path(os.fspath(name), Path(), operation), operation, _MAX_EXTENDS)


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (_ORDER.index(name) if name in _ORDER else len(_ORDER), name))


def _require_depth(depth: int, path: Path) -> None:
    if depth == 0:
        raise InputError(f"{path}: `extends` goes in a circle, or more than {_MAX_EXTENDS} files deep")


@cache
def _built_in_files() -> Mapping[Path, TargetFile]:
    paths = sorted(TARGETS.glob(f"*/{_TARGET_FILE}"))
    return {path.parent: TargetFile.parse(read_toml(path), path) for path in paths}


def _built_in_folder(name: str) -> Path | None:
    for folder, file in _built_in_files().items():
        if name.strip().lower() in map(str.lower, (file.name, folder.name, *file.aliases)):
            return folder
    return None


def _target_folder(given: PathLike, start: Path) -> Path:
    """The folder that a name or a path stands for. A relative path counts from `start`."""
    if isinstance(given, str) and (built_in := _built_in_folder(given)):
        return built_in
    name = os.fspath(given).strip()
    path = start / os.path.expanduser(name.replace("\\", "/"))
    if name and os.path.isdir(path):
        return path.resolve()
    if os.path.isfile(path):
        if path.name.lower() != _TARGET_FILE:
            raise InputError(f"{path} is not a board's folder, and its name is not {_TARGET_FILE}")
        return path.parent.resolve()
    if not isinstance(given, str) or Path(name.replace("\\", "/")).name != name or name.endswith(".toml"):
        raise InputError(f"there is no board's folder at {path}")
    if target := boardless_target(name):
        raise InputError(
            f"none of our boards has the {target.title}, so nothing is built or flashed for {target.name}. "
            f"The simulator runs an image from your own toolchain: give it as {option('elf')}"
        )
    raise InputError(
        f"unknown target {name!r}. {choices(name, target_names())}, or the path of a board's folder"
    )


def _read_target(folder: Path, depth: int) -> Target:
    path = folder / _TARGET_FILE
    _require_depth(depth, path)
    file = _built_in_files().get(folder) or TargetFile.parse(read_toml(path), path)
    if _built_in_folder(file.name) not in (None, folder):
        raise InputError(
            f"{path}: {file.name!r} is the name of a built-in target. Set another with name = ..."
        )
    parent = None
    if file.extends is not None:
        try:
            parent_folder = _target_folder(file.extends, folder)
        except InputError as error:
            raise InputError(f"{path}, in `extends`: {error}") from None
        parent = _read_target(parent_folder, depth - 1)
    merged = {key: {**getattr(parent, key, {}), **getattr(file, key)} for key in Tables.model_fields}
    tables = Tables.parse(merged, path)
    own = {**file.families, "": Family(fields=file.fields)}
    inherited = parent.families if parent else {}
    families = {name: own.get(name, Family()).over(inherited.get(name)) for name in {**inherited, **own}}

    leakage, model = _power_models(folder, parent, tables.chip.core)
    target = Target(
        name=file.name,
        title=file.title or file.name,
        aliases=tuple(file.aliases),
        folders=(folder, *(parent.folders if parent else ())),
        families=families,
        leakage=leakage,
        model=file.model or model,
        **tables.model_dump(exclude_unset=True),
    )
    listed = (files for family in own.values() for files in (family.sources, *family.fields.values()))
    for name in chain([tables.build.linker_script], tables.build.sources, *listed):
        target.find(name)
    return target


def _power_models(folder: Path, parent: Target | None, core: str) -> tuple[Leakage, str]:
    """A board's `classic` model, and the name of the default that it has unless its file names one."""
    path = folder / _LEAKAGE_FILE
    if path.exists():
        return Leakage.parse(read_toml(path), path), CLASSIC
    if parent is None or parent.core.name != core:
        parent = built_in_target(all_cores()[core].default_target)
    return parent.leakage, parent.model


def _variant_path(name: str, folder: Path, operation: Operation) -> Path:
    name, known = name.strip(), variant_names(operation)
    if name.lower() in known:
        return VARIANTS / operation.sources.family / f"{name.lower()}.toml"
    if "\0" not in name and (name.lower().endswith(".toml") or os.path.isfile(folder / name)):
        return folder / os.path.expanduser(name)
    if curves := [each.name for each in OPERATIONS if name.lower() in variant_names(each)]:
        raise InputError(
            f"{operation.title} has no variant {name!r}: choose a {option('curve')} from {', '.join(curves)}"
        )
    raise InputError(f"unknown variant {name!r}. {choices(name, known)}, or the path of a .toml file")


def _read_variant(path: Path, operation: Operation, depth: int) -> Variant:
    _require_depth(depth, path)
    table = read_toml(path)
    file = VariantFile.parse(table, path)
    parent = Variant("", "", steps=plain_steps(operation), randomized=False, scalar="key")
    if file.extends is not None:
        parent = _read_variant(_variant_path(file.extends, path.parent, operation), operation, depth - 1)
    folders = (path.parent, VARIANTS / operation.sources.family, VARIANTS)
    steps = parent.steps
    if file.scalar not in (None, parent.scalar) and operation.blinded_steps:
        steps = operation.blinded_steps if file.scalar == "blinded" else plain_steps(operation)
    name = name_from(path.stem) if file.name is None else file.name
    # Parts are linked in the file's order, which the model does not keep.
    parts = {part: find_file(source, folders, path) for part, source in table.get("parts", {}).items()}
    variant = Variant(
        name=name,
        title=name if file.title is None else file.title,
        steps=steps if file.steps is None else file.steps,
        randomized=parent.randomized if file.randomized is None else file.randomized,
        scalar=file.scalar or parent.scalar,
        parts={**parent.parts, **parts},
        sources=(*parent.sources, *(find_file(source, folders, path) for source in file.sources)),
        path=path.resolve(),
        # How the key is handed over belongs to the scalar part, and is not inherited without it.
        key=file.key or ("copy" if "scalar" in parts else parent.key),
        indexed=(parent.indexed and "swap" not in parts) if file.indexed is None else file.indexed,
        operation=operation,
    )
    check_variant(variant, path)
    if lacking := [part for part in Parts.model_fields if part not in variant.parts]:
        raise InputError(f'{path}: [parts] lacks {", ".join(lacking)}. Name them, or add extends = "base"')
    if "scalar" in parts and file.scalar is None:
        raise InputError(f'{path}: with a scalar part of its own, it must say scalar = "key" or "blinded"')
    if "scalar" not in parts and variant.key != parent.key:
        raise InputError(f"{path}: key says how the scalar part gets the key, so it needs a scalar part too")
    if name.lower() in variant_names(operation) and not variant.is_built_in:
        raise InputError(f"{path}: {name!r} is the name of a built-in variant. Set another with name = ...")
    return variant
