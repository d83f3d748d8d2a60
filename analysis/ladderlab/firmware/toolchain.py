"""Runs clang and lld from the `ziglang` wheel, or another compiler, and caches every object file."""

import importlib.util
import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache as memoize
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from ladderlab.core.errors import BuildError, InputError
from ladderlab.firmware import cache
from ladderlab.firmware.folders import SOURCE_ROOT, TARGETS

TIME_LIMIT_S = 300
_MAX_MESSAGE_LINES = 40

_FLAGS = (
    "-fno-common",
    "-fno-unwind-tables",
    "-fno-asynchronous-unwind-tables",
    "-ffunction-sections",
    "-fdata-sections",
    "-gdwarf-4",
)
_OUR_FLAGS = (
    "-ffreestanding",
    "-nostdinc",
    "-fno-crash-diagnostics",
    "-fdebug-compilation-dir=.",
    "-fno-color-diagnostics",
    "-Qunused-arguments",
)


class Compiler(NamedTuple):
    """A compiler other than ours, which brings its own headers."""

    command: tuple[str, ...]
    options: tuple[str, ...]
    """They follow all other options."""
    version: str


@memoize
def _zig_folder() -> Path:
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise BuildError(
            "the cross-compiler is missing: reinstall ladderlab, which brings the ziglang package"
        )
    return Path(spec.origin).parent


@memoize
def compiler_version() -> str:
    """The compiler's package and version, such as "ziglang 0.17.1"."""
    _zig_folder()
    return f"ziglang {metadata.version('ziglang')}"


def run_tool(tool: str, arguments: Sequence[str], what: str, cwd: Path | None = None) -> str:
    """Run `clang` or `ld.lld`. A failure is a BuildError that starts with `what`."""
    return run_program([_zig(), tool, *arguments], what, cwd).stdout


def _zig() -> str:
    return str(_zig_folder() / ("zig.exe" if os.name == "nt" else "zig"))


def run_program(
    command: Sequence[str], what: str, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run any program of a toolchain, and capture what it prints."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT_S,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise BuildError(f"{what}: it did not finish in {TIME_LIMIT_S} s") from error
    except OSError as error:
        raise BuildError(f"{what}: cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        raise BuildError("\n".join([f"{what}:", *lines[:_MAX_MESSAGE_LINES]]))
    return done


def generate(script: Path, folders: Sequence[Path] = (), arguments: Sequence[str] = ()) -> Path:
    """Run NAME.S.py, and return the NAME.S that it printed. It can import from `folders`."""
    if not script.is_relative_to(TARGETS):
        # Nothing tells us which files a user's script reads, so it runs for every build.
        return write_source(script.stem, _printed(script, folders, arguments))
    modules = (cache.read(module) or b"" for module in sorted(TARGETS.rglob("*.py")))
    key = cache.digest(str(script), *arguments, *modules)
    entry = cache.cache_folder() / "printed" / key
    text = cache.recall(entry)
    if text is None:
        text = _printed(script, [folder for folder in folders if folder.is_relative_to(TARGETS)], arguments)
        cache.remember(entry, text)
    return write_source(script.stem, text)


def _printed(script: Path, folders: Sequence[Path], arguments: Sequence[str]) -> bytes:
    path = os.pathsep.join(filter(None, [*map(str, folders), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-B", "-X", "utf8", str(script), *arguments]
    return run_program(command, f"{script} failed", env={**os.environ, "PYTHONPATH": path}).stdout.encode()


def write_source(name: str, text: bytes) -> Path:
    """Put a generated source into the cache. Debug information calls it generated/NAME."""
    return cache.store(cache.cache_folder() / "sources" / cache.digest(text) / "generated" / name, text)


def is_generated(source: Path) -> bool:
    return source.is_relative_to(cache.cache_folder() / "sources")


def compile_source(
    source: Path, flags: Sequence[str], includes: Sequence[Path], compiler: Compiler | None = None
) -> Path:
    """The object file of a C or assembly source. Its name is the digest of its content."""
    text = cache.read(source)
    if text is None:
        raise InputError(f"cannot read the source file {source}")
    if compiler is None:
        compiler = _our_clang(source)
    else:
        compiler = compiler._replace(command=(*compiler.command, f"-fdebug-prefix-map={Path.cwd()}=."))
    folders = [f"-I{folder}" for folder in includes]
    command = [*compiler.command, *_FLAGS, *flags, *folders, *compiler.options, "-c", str(source)]
    # A new header can hide another, or answer a __has_include, without any old file changing.
    headers = [str(path) for folder in (source.parent, *includes) for path in sorted(folder.glob("*.h"))]
    recipe = cache.cache_folder() / "compiled" / cache.digest(compiler.version, text, *command, *headers)
    return _recall(recipe) or _compile(source, text, command, recipe)


def _our_clang(source: Path) -> Compiler:
    # Our own files get the same names in debug information wherever they are installed.
    roots = [(SOURCE_ROOT / name, name) for name in ("targets", "variants")] + [(_zig_folder(), "ziglang")]
    if is_generated(source):
        roots.append((source.parent, "generated"))
    options = (
        *("-isystem", str(_zig_folder() / "lib" / "include")),
        *(f"-ffile-prefix-map={root}={name}" for root, name in roots),
    )
    return Compiler((_zig(), "clang", *_OUR_FLAGS), options, compiler_version())


def _file_digest(path: str | Path) -> str:
    return cache.digest(cache.read(Path(path)) or b"")


def _object_path(name: str) -> Path:
    return cache.cache_folder() / "objects" / f"{name}.o"


def _recall(recipe: Path) -> Path | None:
    """The object that this recipe gave last time, if it is intact and no included file has changed."""
    if (known := cache.recall(recipe)) is None:
        return None
    name, included = json.loads(known)
    built = _object_path(name)
    files = {**included, built: name}
    return built if all(_file_digest(path) == digest for path, digest in files.items()) else None


def _compile(source: Path, text: bytes, command: list[str], recipe: Path) -> Path:
    with cache.workspace() as folder:
        started = folder.stat().st_mtime_ns
        output, rule = folder / "out.o", folder / "out.d"
        outputs = ["-o", str(output), "-MMD", "-MT", "out", "-MF", str(rule)]
        run_program([*command, *outputs], f"{source.name} did not compile")
        included = {path: _file_digest(path) for path in _prerequisites(cache.read(rule) or b"")}
        name = _file_digest(output)
        cache.publish(output, _object_path(name))
        # A compiler lists neither what the assembler's own directives read, nor which version of a file
        # it saw when that file was saved meanwhile. Such an object is used once and not recalled.
        settled = all(os.path.isfile(path) and os.stat(path).st_mtime_ns < started for path in included)
        if settled and cache.read(source) == text and not re.search(rb"\.inc(lude|bin)\b", text):
            cache.remember(recipe, json.dumps([name, included]).encode())
    return _object_path(name)


def _prerequisites(rule: bytes) -> list[str]:
    """The files that a make rule names."""
    names = re.findall(r"(?:\\ |\S)+", re.sub(r"\\\r?\n", " ", os.fsdecode(rule)))[1:]
    return [re.sub(r"\\([ #])", r"\1", name).replace("$$", "$") for name in names]
