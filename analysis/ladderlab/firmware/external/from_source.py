"""Outside code as sources, compiled by our clang and linked into our harness."""

import codecs
import glob
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from elftools.elf.elffile import ELFFile

from ladderlab.core.errors import BuildError, InputError
from ladderlab.core.operation import Operation
from ladderlab.core.wording import option
from ladderlab.firmware import cache, toolchain
from ladderlab.firmware.build import compile_sources, link_firmware, operation_flags
from ladderlab.firmware.calling import BUFFERS, PREFIX, External, no_such_function
from ladderlab.firmware.catalog import COMMON, Target
from ladderlab.firmware.external.harness import OWN, RENAMES, generator_object, harness_objects
from ladderlab.firmware.external.identify import compiler_of
from ladderlab.firmware.image import Firmware

_LEVELS = ("0", "1", "2", "3", "s", "z", "g")
_MAX_SOURCES = 1000


def parse_level(opt: str | int) -> str:
    level = str(opt).strip().lower().removeprefix("-").removeprefix("o")
    if level not in _LEVELS:
        raise InputError(f"unknown {option('opt')} {opt!r}: choose from {', '.join(_LEVELS)}")
    return f"-O{level}"


def build_from_source(
    target: Target,
    operation: Operation,
    function: str,
    own: External,
    sources: Sequence[Path],
    includes: Sequence[Path],
    defines: Sequence[str],
    level: str | None,
) -> Firmware:
    target.require_sources()
    level = level or target.build.get("optimize", "-O2")
    # A program's own main() gives way to the harness's.
    flags = [
        *target.build["flags"],
        level,
        "-std=gnu11",
        f"-Dmain={PREFIX}unused_main",
        *map(_define, defines),
    ]
    flags.append("-fno-crash-diagnostics")
    folders = [*map(_folder, includes), COMMON / "libc"]
    in_c = []
    if own.rng_function:
        # A weak definition is not inlined, and loses to ours.
        pragma = toolchain.write_source("weak.h", f"#pragma weak {own.rng_function}\n".encode())
        in_c = ["-include", str(pragma)]
    theirs = [
        _compile(source, flags + in_c if source.suffix.lower() == ".c" else flags, folders)
        for source in _files(sources)
    ]
    _require_function(theirs, function)

    arguments = ", ".join(word if word in BUFFERS else f"(void *){word}u" for word in own.args)
    parameters = ", ".join("const void *" for _ in own.args)
    call = [*RENAMES, f'-DNAME="{function}"', f"-DPARAMETERS={parameters}", f"-DARGUMENTS={arguments}"]
    call += operation_flags(operation)
    variant = own.variant(function, operation)
    ours = [*harness_objects(target, variant), *compile_sources(target, [OWN / "call.c"], call)]
    if own.rng_function:
        ours.append(generator_object(target, own, own.rng_function))
    kept = [PREFIX + "harness_key", PREFIX + "random_seed"]
    try:
        firmware = link_firmware(target, variant, [*theirs, *ours], keep=kept)
    except BuildError as error:
        raise _explained(error, function, target) from error
    compiler = f"{compiler_of(firmware.program, function)} {level}"
    return replace(firmware, function=function, compiler=compiler, own=own)


def _compile(source: Path, flags: Sequence[str], folders: Sequence[Path]) -> Path:
    if source.suffix == ".C":  # from a disk that ignores case; clang would take it for C++
        flags = [*flags, "-x", "c"]
    # Only the preprocessor skips a byte-order mark.
    if source.suffix == ".s" and (cache.read(source) or b"").startswith(codecs.BOM_UTF8):
        flags = [*flags, "-x", "assembler-with-cpp"]
    try:
        return toolchain.compile_source(source, flags, folders)
    except BuildError as error:
        if "frontend command failed" in str(error):
            raise BuildError(
                f"clang crashed on {source}, by a bug of its own: try another {option('opt')}"
            ) from error
        if "file not found" in str(error):
            raise BuildError(
                f"{error}\nGive its folder with {option('include')}. There is no operating system here"
            ) from error
        raise


def _argument(path: Path) -> Path:
    """The path as the user wrote it, for findings to name, unless clang would take that for an option."""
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


def _require_function(objects: Sequence[Path], function: str) -> None:
    visible: set[str] = set()
    hidden: set[str] = set()
    for path in objects:
        for table in ELFFile(io.BytesIO(path.read_bytes())).iter_sections("SHT_SYMTAB"):
            for symbol in table.iter_symbols():  # type: ignore[attr-defined]
                if symbol["st_shndx"] != "SHN_UNDEF" and symbol["st_info"]["type"] != "STT_OBJECT":
                    (hidden if symbol["st_info"]["bind"] == "STB_LOCAL" else visible).add(symbol.name)
    if function in hidden - visible:
        raise InputError(f"{function} is static, so the harness cannot call it: make it global")
    if function not in visible:
        raise no_such_function(function, "the sources", visible)


def _explained(error: BuildError, function: str, target: Target) -> BuildError:
    missing = list(dict.fromkeys(re.findall(r"undefined symbol: (\S+)", str(error))))
    if not missing:
        return error
    advice = f"Add the files that define them to {option('source')}"
    if any(re.search("rand|rng", name, re.IGNORECASE) for name in missing):
        advice += f", and name a random generator with {option('rng_function')}"
    return BuildError(f"{function} did not link for {target.name}: it lacks {', '.join(missing)}. {advice}")
