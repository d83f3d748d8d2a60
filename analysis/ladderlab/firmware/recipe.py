"""The options that choose a firmware, and the build that they ask for."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ladderlab.core.arguments import PathLike, refuse
from ladderlab.core.errors import InputError
from ladderlab.core.wording import as_flags, option
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.calling import (
    BUFFERS,
    External,
    Words,
    check_name,
    parse_args,
    parse_rng_args,
)
from ladderlab.firmware.catalog import Target, load_target
from ladderlab.firmware.external.from_elf import build_from_elf
from ladderlab.firmware.external.from_source import build_from_source, parse_level
from ladderlab.firmware.image import Firmware
from ladderlab.operations.catalog import load_operation

DEFAULT_TARGET = "stm32f4"
DEFAULT_VARIANT = "base"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The keywords of `ladderlab.build`, which explains them."""

    target: PathLike | Target | None = None
    curve: str | None = None
    variant: PathLike | None = None
    validate: bool = False
    field: str | None = None
    source: PathLike | Iterable[PathLike] | None = None
    elf: PathLike | None = None
    function: str | None = None
    args: Words | None = None
    rng_function: str | None = None
    rng_args: Words | None = None
    include: PathLike | Iterable[PathLike] | None = None
    define: str | Iterable[str] | Mapping[str, object] | None = None
    opt: str | int | None = None

    def build(self) -> Firmware:
        """Compile and link the firmware, or find it in the build cache."""
        outside = f"{option('source')} or {option('elf')}"
        operation = load_operation(self.curve)
        if self.source is None:
            self._refuse(f"goes with {option('source')}", "include", "define", "opt")
        if self.source is None and self.elf is None:
            self._refuse(f"goes with {outside}", "function", "args", "rng_function", "rng_args")
            variant = DEFAULT_VARIANT if self.variant is None else self.variant
            return build_firmware(
                self._target(), variant, validate=self.validate, field=self.field, operation=operation
            )
        if self.source is not None and self.elf is not None:
            raise InputError(f"give either {outside}, not both")
        self._refuse(f"is for our own ladder, not for {outside}", "variant", "validate", "field")

        function = check_name(operation.function if self.function is None else self.function, "function")
        own = self._external(function)
        if self.elf is not None:
            (image,) = _paths(self.elf)
            return build_from_elf(
                image, self.target, operation, function, _with_flags(own, function, {"elf": image})
            )
        sources, folders, macros = _paths(self.source), _paths(self.include), _macros(self.define)
        level = None if self.opt is None else parse_level(self.opt)
        compiling = {"include": folders, "define": macros, "opt": level and level.removeprefix("-O")}
        own = _with_flags(own, function, {"source": sources}, **compiling)
        return build_from_source(self._target(), operation, function, own, sources, folders, macros, level)

    def _target(self) -> Target:
        return load_target(DEFAULT_TARGET if self.target is None else self.target)

    def _refuse(self, why: str, *keywords: str) -> None:
        refuse({keyword: getattr(self, keyword) for keyword in keywords}, why)

    def _external(self, function: str) -> External:
        own = External("source" if self.elf is None else "elf", parse_args(self.args))
        if self.rng_function is None:
            self._refuse(f"goes with {option('rng_function')}", "rng_args")
            return own
        generator = check_name(self.rng_function, "rng_function")
        if generator == function:
            raise InputError(f"{option('rng_function')} must be another function than {option('function')}")
        return replace(own, rng_function=generator, rng_args=parse_rng_args(self.rng_args))


def _with_flags(own: External, function: str, files: Mapping[str, Any], **compiling: Any) -> External:
    """`own`, with the flags that build it again."""
    options = {**files, "function": function}
    if own.args != BUFFERS:
        options["args"] = ",".join(own.args)
    if own.rng_function:
        options |= {"rng_function": own.rng_function, "rng_args": ",".join(own.rng_args) or "void"}
    return replace(own, flags=tuple(as_flags(options | compiling)))


def _paths(given: PathLike | Iterable[PathLike] | None) -> list[Path]:
    several = [given] if isinstance(given, str | os.PathLike) else given or ()
    return [Path(os.path.expanduser(path)) for path in several]


def _macros(given: str | Iterable[str] | Mapping[str, object] | None) -> list[str]:
    if isinstance(given, Mapping):
        values = {name: int(it) if isinstance(it, bool) else it for name, it in given.items()}
        return [name if it is None else f"{name}={it}" for name, it in values.items()]
    return [given] if isinstance(given, str) else list(given or ())
