"""Compiles the sources of outside code, with our clang or with the user's own compiler."""

import codecs
import glob
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ladderlab.core.errors import BuildError, InputError
from ladderlab.core.wording import option
from ladderlab.firmware import cache, toolchain
from ladderlab.firmware.calling import PREFIX
from ladderlab.firmware.catalog import COMMON, Target
from ladderlab.firmware.external.own_compiler import OwnCompiler, libraries_of
from ladderlab.firmware.external.statics import Defined, defined_in, with_aliases

_LEVELS = ("0", "1", "2", "3", "s", "z", "g")
_MAX_SOURCES = 1000


def parse_level(opt: str | int) -> str:
    level = str(opt).strip().lower().removeprefix("-").removeprefix("o")
    if level not in _LEVELS:
        raise InputError(f"unknown {option('opt')} {opt!r}: choose from {', '.join(_LEVELS)}")
    return f"-O{level}"


class Compiled(NamedTuple):
    objects: list[Path]
    libraries: list[Path]
    """The archives of the user's own toolchain. Without one, our helpers take their place."""
    level: str
    symbols: list[Defined]


class Sources(NamedTuple):
    """The files of outside code, and how to compile them."""

    files: Sequence[Path]
    includes: Sequence[Path]
    defines: Sequence[str]
    level: str | None
    compiler: OwnCompiler | None

    def compile(self, target: Target, rng_function: str, needed: Iterable[str] = ()) -> Compiled:
        """Each of the names `needed` that is static in a C file gets a global `ALIAS`."""
        level = self.level or target.build.get("optimize", "-O2")
        # A program's own main() gives way to the harness's.
        flags = [level, "-std=gnu11", f"-Dmain={PREFIX}unused_main", *map(_define, self.defines)]
        folders = [*map(_folder, self.includes)]
        compiler = self.compiler.for_target(target) if self.compiler else None
        if compiler is None:
            flags = [*target.build["flags"], *flags]
            folders.append(COMMON / "libc")
        else:
            level = [level, *(word for word in compiler.options if word.startswith("-O"))][-1]
        in_c = []
        if rng_function:
            # A weak definition is not inlined, and loses to ours.
            pragma = toolchain.write_source("weak.h", f"#pragma weak {rng_function}\n".encode())
            in_c = ["-include", str(pragma)]
        files = _files(self.files)

        def compiled(source: Path, aliases: Sequence[str] = ()) -> Path:
            options = [*flags, *in_c, *aliases] if source.suffix.lower() == ".c" else flags
            return _compile(source, options, folders, compiler)

        objects = with_aliases(files, compiled, needed)
        libraries = libraries_of(compiler, objects[0]) if compiler else []
        return Compiled(objects, libraries, level, [it for path in objects for it in defined_in(path)])


def _compile(
    source: Path, flags: Sequence[str], folders: Sequence[Path], compiler: toolchain.Compiler | None
) -> Path:
    if source.suffix == ".C":  # from a disk that ignores case; clang would take it for C++
        flags = [*flags, "-x", "c"]
    # Only the preprocessor skips a byte-order mark.
    if source.suffix == ".s" and (cache.read(source) or b"").startswith(codecs.BOM_UTF8):
        flags = [*flags, "-x", "assembler-with-cpp"]
    try:
        return toolchain.compile_source(source, flags, folders, compiler)
    except BuildError as error:
        if "frontend command failed" in str(error):
            raise BuildError(
                f"clang crashed on {source}, by a bug of its own: try another {option('opt')}"
            ) from error
        if re.search(r"file not found|fatal error: .*No such file", str(error)):
            raise BuildError(
                f"{error}\nGive its folder with {option('include')}. There is no operating system here"
            ) from error
        if compiler is None and (source.suffix in (".S", ".s") or "<inline asm>" in str(error)):
            raise BuildError(
                f"{error}\nIf this is assembly for the GNU assembler, name your GCC with {option('compiler')}"
            ) from error
        raise


def _argument(path: Path) -> Path:
    """The path as the user wrote it, for findings to name, unless it would be taken for an option."""
    return path.absolute() if str(path).startswith(("-", "@")) else path


def _files(sources: Sequence[Path]) -> list[Path]:
    # Windows leaves wildcards to the program.
    matches = (
        [path] if path.exists() else sorted(map(Path, glob.glob(str(path)))) or [path] for path in sources
    )
    files = list({path.resolve(): path for found in matches for path in found}.values())
    for path in files:
        if not path.is_file():
            what = "does not exist"
            if path.is_dir():
                what = f"is a folder: name its files, and give it to {option('include')}"
            raise InputError(f"{option('source')} {path} {what}")
        if path.suffix not in (".c", ".C", ".S", ".s", ".h", ".H"):
            raise InputError(
                f"{option('source')} takes C (.c) and assembly (.S, .s), not {path}. For anything else, "
                f"link an image with your own toolchain and give it as {option('elf')}"
            )
    files = [_argument(path) for path in files if path.suffix.lower() != ".h"]
    if not 1 <= len(files) <= _MAX_SOURCES:
        raise InputError(
            f"{option('source')} takes 1 to {_MAX_SOURCES:,} C or assembly files, not {len(files):,}"
        )
    return files


def _folder(path: Path) -> Path:
    if not path.is_dir():
        raise InputError(f"{option('include')} {path} is not a folder")
    return _argument(path)


def _define(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*(\([\w\s,.]*\))?(=[^\n\0]*)?", text):
        raise InputError(f"{option('define')} must be NAME or NAME=VALUE, not {text!r}")
    return f"-D{text}"
