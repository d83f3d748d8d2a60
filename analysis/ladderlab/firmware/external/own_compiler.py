"""The user's own compiler for outside sources, with its headers and run-time libraries."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.firmware import cache, toolchain
from ladderlab.firmware.catalog import Target, load_target
from ladderlab.firmware.cores import main_targets

_TRIPLE = "--target="
_GCC_FLAGS = {"arm": ("-mthumb",), "avr": ("-Wa,-mno-link-relax",)}
"""What a triple tells clang; and our linker cannot read the relocations that prepare for relaxing."""
_OPTIONAL_LIBRARIES = ("m", "nosys")
"""A driver links these only on request. The second has newlib's stubs for a chip with no operating system."""


def split_command(command: str) -> tuple[str, str]:
    """The program and its options. They start at the first word with a hyphen, so a path may have spaces."""
    words = re.split(r"\s+(?=-)", command.strip(), maxsplit=1)
    if len(words) == 1 or os.path.isfile(command):
        return command.strip(), ""
    return words[0].strip("\"'"), words[1]


@dataclass(frozen=True)
class OwnCompiler:
    program: str
    options: tuple[str, ...]
    version: str
    """All that it prints for --version."""
    machine: str
    """The triple that it builds for, such as arm-none-eabi."""

    @classmethod
    def find(cls, command: str) -> "OwnCompiler":
        """The compiler that a name or path stands for. Options of its own may follow that."""
        name, rest = split_command(command)
        program = shutil.which(os.path.expanduser(name))
        if program is None:
            raise InputError(
                f"{option('compiler')} {name!r} was not found, or is no program: give its whole path, or "
                "leave the option out to use our clang"
            )
        try:
            options = tuple(shlex.split(rest))
        except ValueError as error:
            raise InputError(f"{option('compiler')} has options that cannot be read: {error}") from error
        if any(word.startswith("-flto") for word in options):
            raise InputError(
                f"{option('compiler')} cannot take -flto, because our linker makes the image: link with your "
                f"own toolchain, and give the image as {option('elf')}"
            )
        what = f"{option('compiler')} {name} does not answer as GCC or clang would"
        version, machine = (
            toolchain.run_program([program, question], what).stdout.strip()
            for question in ("--version", "-dumpmachine")
        )
        return cls(program, options, version, machine)

    @property
    def _is_clang(self) -> bool:
        """One clang builds for every core, but a GCC for one family only."""
        return "clang" in self.version

    @property
    def title(self) -> str:
        """A name such as "GCC 12.2.1". A packager's own version stands in brackets, and is left out."""
        number = re.search(r"\d+\.\d+[.\d]*", re.sub(r"\(.*\)", "", self.version))
        return f"{'clang' if self._is_clang else 'GCC'} {number[0] if number else 'of an unknown version'}"

    def usual_target(self) -> Target:
        """The first of our targets that it can build for."""
        for target in map(load_target, main_targets()):
            if target.build and self._suits(target):
                return target
        raise InputError(
            f"{option('compiler')} {Path(self.program).name} builds for {self.machine[:60]!r}, which no "
            "target has: give a cross-compiler, such as arm-none-eabi-gcc or avr-gcc"
        )

    def _suits(self, target: Target) -> bool:
        triple = next((flag for flag in target.build["flags"] if flag.startswith(_TRIPLE)), "")
        return self._is_clang or _family(triple.removeprefix(_TRIPLE)) == _family(self.machine)

    def for_target(self, target: Target) -> toolchain.Compiler:
        """The command that compiles for this target. The user's options come last, so they prevail."""
        if not self._suits(target):
            right = option("target", self.usual_target().name)
            raise InputError(
                f"{option('compiler')} {Path(self.program).name} builds for {self.machine}, but "
                f"{target.name} has a {target.core.title} core: give {right}"
            )
        # Given two values of one option, GCC compiles for the last but picks the libraries of neither.
        dropped = {word.partition("=")[0] for word in self.options}
        if not self._is_clang:
            dropped.add(_TRIPLE.rstrip("="))
        flags = [flag for flag in target.build["flags"] if flag.partition("=")[0] not in dropped]
        if not self._is_clang:
            flags += _GCC_FLAGS.get(_family(self.machine), ())
        return toolchain.Compiler((self.program, *flags), self.options, self.version)


def _family(triple: str) -> str:
    return re.sub(r"^(arm|thumb).*", "arm", triple.partition("-")[0])


def libraries_of(compiler: toolchain.Compiler, code: Path) -> list[Path]:
    """Copies, named by their content, of the archives that this compiler would link `code` with."""
    command = [*compiler.command, *compiler.options, "-###", str(code)]
    plan = toolchain.run_program(command, f"{compiler.command[0]} does not tell how it links").stderr
    words = [word for line in plan.splitlines() if code.name in line for word in shlex.split(line)]
    folders = [Path(word[2:]) for word in words if word.startswith("-L")]
    names = [*(word[2:] for word in words if word.startswith("-l")), *_OPTIONAL_LIBRARIES]
    archives = [Path(word) for word in words if word.endswith(".a") and not word.startswith("-")]
    archives += [found for name in dict.fromkeys(names) for found in _first(folders, f"lib{name}.a")]
    contents = filter(None, map(cache.read, archives))
    return [cache.store(cache.cache_folder() / "objects" / f"{cache.digest(it)}.a", it) for it in contents]


def _first(folders: Sequence[Path], name: str) -> list[Path]:
    return [folder / name for folder in folders if (folder / name).is_file()][:1]
