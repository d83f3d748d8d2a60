"""Which core an image was built for, and by which compiler."""

import re
from contextlib import suppress

from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.firmware.catalog import Target, boardless_target, built_in_target, load_target
from ladderlab.firmware.cores import Core, Image, all_cores
from ladderlab.firmware.elf import Program
from ladderlab.firmware.provenance import producer_of, section_bytes


def choose_target(program: Program, function: str, asked: PathLike | Target | None) -> Target:
    """The target whose core and leakage model run this image: the one `asked` for, if it can."""
    built_for, family = _core_of(program, function), program.cores[0].family
    if asked is None:
        if built_for is None:
            ways = (f"{option('target', core.default_target)} for a {core.title}" for core in program.cores)
            raise InputError(
                f"{program.path} does not say which {family} core it is for: give {', '.join(ways)}. "
                "No other is modelled"
            )
        return built_in_target(built_for.default_target)
    target = (boardless_target(asked) if isinstance(asked, str) else None) or load_target(asked)
    core = target.core
    if core not in program.cores or (built_for and built_for.name not in (core.name, *core.also_runs)):
        kind = built_for.title if built_for else family
        raise InputError(
            f"{program.path} is for the wrong architecture: it has {kind} code, and "
            f"{target.name} has a {core.title} core. Leave out {option('target')}"
        )
    return target


def _core_of(program: Program, function: str) -> Core | None:
    """The core that the image was built for. It is None if the image does not say."""
    image = Image(program.path, program.open(), producer_of(program, function))
    try:
        for core in program.cores:
            if core.claims(image):
                return core
        other = program.cores[0].other_core(image)
    except InputError:
        raise
    except Exception as error:  # pyelftools fails in many ways on a damaged file
        raise InputError(f"{program.path} has damaged build attributes ({error})") from error
    if other:
        *others, last = dict.fromkeys(core.modelled for core in all_cores().values())
        raise InputError(
            f"{program.path} is for {other}, so a verdict here would not hold for it. "
            f"The simulator has {', '.join(others)}, and {last}"
        )
    return None


def _short(text: str) -> str | None:
    """A name such as "GCC 12.2.1", from any of the ways in which a compiler signs its work."""
    for name, pattern in (
        ("GCC", r"GCC: \(.*\) (\d[\d.]*)|GNU C\S* (\d[\d.]*)"),
        ("clang", r"clang version (\d[\d.]*)"),
    ):
        if found := re.search(pattern, text):
            return f"{name} {found[1] or found[2]}"
    return None


def compiler_of(program: Program, function: str) -> str:
    """The function's compiler if the image tells; otherwise every compiler that had a part in the image."""
    producer = producer_of(program, function)
    if name := _short(producer):
        return " ".join([name, *re.findall(r"(?<!\S)-O\w*", producer)[-1:]])
    comments = []
    with suppress(Exception):
        comments = section_bytes(program, ".comment").decode("utf-8", "replace").split("\0")
    names = dict.fromkeys(filter(None, map(_short, comments)))
    other = producer or next((text for text in comments if text and not text.startswith("Linker")), "")
    return " and ".join(list(names)[:3]) or re.sub(r"[^ -~]", "?", other)[:60] or "an unknown compiler"
