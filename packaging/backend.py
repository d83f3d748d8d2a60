"""The setuptools build backend, with Rust fetched first on a machine that has none, or too old a one."""

import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from setuptools import build_meta
from setuptools.build_meta import (
    build_sdist,
    get_requires_for_build_sdist,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

_WORKSPACE = Path(__file__).resolve().parents[1] / "engine" / "Cargo.toml"


def _version(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)[:2]]


def _has_rust() -> bool:
    cargo = shutil.which("cargo")
    if cargo is None:
        return False
    needed = tomllib.loads(_WORKSPACE.read_text(encoding="utf-8"))["workspace"]["package"]["rust-version"]
    found = subprocess.run([cargo, "--version"], capture_output=True, text=True, check=False).stdout
    return _version(found) >= _version(needed)


def _with_rust(build: Callable[..., str]) -> Callable[..., str]:
    def hook(*arguments: Any, **keywords: Any) -> str:
        if not _has_rust():
            from puccinialin import setup_rust

            os.environ.update(setup_rust(program="ladderlab"))
        return build(*arguments, **keywords)

    return hook


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    return [] if _has_rust() else ["puccinialin"]


get_requires_for_build_editable = get_requires_for_build_wheel
build_wheel = _with_rust(build_meta.build_wheel)
build_editable = _with_rust(build_meta.build_editable)
