"""The options that choose a firmware, and the build that they ask for."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ladderlab.core.arguments import PathLike, given, refuse
from ladderlab.core.errors import InputError
from ladderlab.core.wording import as_flags, option
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.calling import (
    POOL_BLOCK,
    External,
    check_name,
    parse_key_place,
    parse_returns,
    parse_rng_args,
)
from ladderlab.firmware.catalog import Target, load_target
from ladderlab.firmware.config import read_config
from ladderlab.firmware.external.compiling import Sources, parse_level
from ladderlab.firmware.external.from_elf import build_from_elf
from ladderlab.firmware.external.from_source import build_from_source
from ladderlab.firmware.external.own_compiler import OwnCompiler
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.signature import DEFAULT_ARGS, Words, parse_args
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
    returns: str | None = None
    setup: str | None = None
    secret: str | None = None
    rng_function: str | None = None
    rng_args: Words | None = None
    include: PathLike | Iterable[PathLike] | None = None
    define: str | Iterable[str] | Mapping[str, object] | None = None
    opt: str | int | None = None
    compiler: PathLike | None = None
    config: PathLike | None = None

    def settled(self) -> "Recipe":
        """The recipe with the options of its `config` file, wherever it does not set them itself."""
        if self.config is None:
            return self
        (path,) = _paths(self.config)
        filed, mine = read_config(path), given(vars(self))
        if mine.keys() & {"source", "elf"}:
            filed = {name: value for name, value in filed.items() if name not in ("source", "elf")}
        return replace(Recipe(**filed | mine), config=None)

    def build(self, pool: int = POOL_BLOCK) -> Firmware:
        """Compile and link the firmware, or find it in the build cache. `pool` is for `rng_function`."""
        if self.config is not None:
            return self.settled().build(pool)
        outside = f"{option('source')} or {option('elf')}"
        operation = load_operation(self.curve)
        if self.source is None:
            self._refuse(f"goes with {option('source')}", "include", "define", "opt", "compiler")
        if self.source is None and self.elf is None:
            self._refuse(
                f"goes with {outside}",
                "function",
                "args",
                "returns",
                "setup",
                "secret",
                "rng_function",
                "rng_args",
            )
            variant = DEFAULT_VARIANT if self.variant is None else self.variant
            return build_firmware(
                self._target(), variant, validate=self.validate, field=self.field, operation=operation
            )
        if self.source is not None and self.elf is not None:
            raise InputError(f"give either {outside}, not both")
        self._refuse(f"is for our own ladder, not for {outside}", "variant", "validate", "field")

        function = check_name(operation.function if self.function is None else self.function, "function")
        own = self._external(function, pool)
        operation = own.signature(None if self.curve is None else operation).operation
        if self.elf is not None:
            (image,) = _paths(self.elf)
            return build_from_elf(
                image, self.target, operation, function, self._with_flags(own, function, {"elf": image})
            )
        sources, folders, macros = _paths(self.source), _paths(self.include), _macros(self.define)
        level = None if self.opt is None else parse_level(self.opt)
        compiling = {"include": folders, "define": macros, "opt": level and level.removeprefix("-O")}
        command = None if self.compiler is None else os.fspath(self.compiler)
        compiler = None if command is None else OwnCompiler.find(command)
        own = self._with_flags(own, function, {"source": sources}, **compiling, compiler=command)
        target = compiler.usual_target() if compiler and self.target is None else self._target()
        return build_from_source(
            target, operation, function, own, Sources(sources, folders, macros, level, compiler)
        )

    def _target(self) -> Target:
        return load_target(DEFAULT_TARGET if self.target is None else self.target)

    def _refuse(self, why: str, *keywords: str) -> None:
        refuse({keyword: getattr(self, keyword) for keyword in keywords}, why)

    def _external(self, function: str, pool: int) -> External:
        own = External("source" if self.elf is None else "elf", parse_args(self.args))
        own = replace(
            own,
            returns=None if self.returns is None else parse_returns(self.returns),
            setup="" if self.setup is None else check_name(self.setup, "setup"),
            secret=None if self.secret is None else parse_key_place(self.secret),
        )
        if self.rng_function is None:
            self._refuse(f"goes with {option('rng_function')}", "rng_args")
            return own
        generator = check_name(self.rng_function, "rng_function")
        if generator == function:
            raise InputError(f"{option('rng_function')} must be another function than {option('function')}")
        return replace(own, rng_function=generator, rng_args=parse_rng_args(self.rng_args), pool=pool)

    def _with_flags(
        self, own: External, function: str, files: Mapping[str, Any], **compiling: Any
    ) -> External:
        """`own`, with the flags that build it again."""
        options = {"curve": self.curve and load_operation(self.curve).name, **files, "function": function}
        if own.args != DEFAULT_ARGS:
            options["args"] = ",".join(own.args) or "void"
        options |= {
            "returns": own.returns,
            "setup": own.setup or None,
            "secret": own.secret and str(own.secret),
        }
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
