"""`cw build`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError

if TYPE_CHECKING:
    from ladderlab.firmware.external.interface import Words
    from ladderlab.firmware.image import Firmware

DEFAULT_TARGET = "stm32f4"
DEFAULT_VARIANT = "base"
DEFAULT_FUNCTION = "x25519"

_SHORT_FLAGS = {"include": "-I", "define": "-D"}


def build(
    *,
    target: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    field: str | None = None,
    source: PathLike | Iterable[PathLike] | None = None,
    elf: PathLike | None = None,
    function: str | None = None,
    args: Words | None = None,
    rng_function: str | None = None,
    rng_args: Words | None = None,
    include: PathLike | Iterable[PathLike] | None = None,
    define: str | Iterable[str] | Mapping[str, object] | None = None,
    opt: str | int | None = None,
) -> Firmware:
    """Compile and link firmware, or find it in the build cache. The default is `base` on `stm32f4`.

    `variant` is a name or a TOML file. For your own X25519, give instead its C and assembly files as `source`
    (with `include`, `define` and `opt`), or a linked image as `elf`, whose core then picks the target.
    `function` is called with `args`, by default "out,scalar,point". `rng_function` names the generator that
    it calls, which ours replaces; its `rng_args` are "buffer,length" by default.

    The result has the paths `.elf` and `.hex`, and is the `firmware` argument of the other functions.
    """
    from ladderlab.firmware.build import build_firmware
    from ladderlab.firmware.catalog import load_target
    from ladderlab.firmware.external import interface
    from ladderlab.firmware.external.from_elf import build_from_elf
    from ladderlab.firmware.external.from_source import build_from_source, parse_level

    if source is None:
        _refuse("goes with --source", include=include, define=define, opt=opt)
    if source is None and elf is None:
        calling = {"function": function, "args": args, "rng_function": rng_function, "rng_args": rng_args}
        _refuse("goes with --source or --elf", **calling)
        return build_firmware(
            DEFAULT_TARGET if target is None else target,
            DEFAULT_VARIANT if variant is None else os.fspath(variant),
            validate=validate,
            field=field,
        )
    if source is not None and elf is not None:
        raise InputError("give either --source or --elf, not both")
    _refuse(
        "is for our own ladder, not for --source or --elf", variant=variant, validate=validate, field=field
    )

    name = interface.check_name(DEFAULT_FUNCTION if function is None else function, "--function")
    own = interface.Own("source" if elf is None else "elf", interface.parse_args(args))
    options: dict[str, list[Any]] = {"function": [name]}
    if own.args != interface.BUFFERS:
        options["args"] = [",".join(own.args)]
    if rng_function is None:
        _refuse("goes with --rng-function", rng_args=rng_args)
    else:
        generator = interface.check_name(rng_function, "--rng-function")
        if generator == name:
            raise InputError("--rng-function must be another function than --function")
        own = replace(own, rng_function=generator, rng_args=interface.parse_rng_args(rng_args))
        options |= {"rng_function": [generator], "rng_args": [",".join(own.rng_args) or "void"]}

    if elf is not None:
        (image,) = _paths(elf)
        firmware = build_from_elf(image, target, name, replace(own, flags=_flags(elf=[image], **options)))
    else:
        sources, folders, macros = _paths(source), _paths(include), _macros(define)
        level = None if opt is None else parse_level(opt)
        options |= {"include": folders, "define": macros, "opt": [level[2:]] if level else []}
        own = replace(own, flags=_flags(source=sources, **options))
        chip = load_target(DEFAULT_TARGET if target is None else target)
        firmware = build_from_source(chip, name, own, sources, folders, macros, level)
    if own.rng_function:
        from ladderlab.rigs.sim.preflight import require_generator

        require_generator(firmware)
    return firmware


def _flag(name: str) -> str:
    return _SHORT_FLAGS.get(name, "--" + name.replace("_", "-"))


def _flags(**options: list[Any]) -> tuple[str, ...]:
    return tuple(word for name, values in options.items() for it in values for word in (_flag(name), str(it)))


def _refuse(why: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"{_flag(name)} {why}")


def _paths(given: PathLike | Iterable[PathLike] | None) -> list[Path]:
    several = [given] if isinstance(given, str | os.PathLike) else given or ()
    return [Path(os.path.expanduser(path)) for path in several]


def _macros(given: str | Iterable[str] | Mapping[str, object] | None) -> list[str]:
    if isinstance(given, Mapping):
        values = {name: int(it) if isinstance(it, bool) else it for name, it in given.items()}
        return [name if it is None else f"{name}={it}" for name, it in values.items()]
    return [given] if isinstance(given, str) else list(given or ())
