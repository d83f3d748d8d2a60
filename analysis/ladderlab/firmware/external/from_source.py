"""Outside code as sources, linked into our harness."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from elftools.elf.elffile import ELFFile

from ladderlab.core.errors import BuildError, InputError
from ladderlab.core.operation import Operation
from ladderlab.core.wording import option
from ladderlab.firmware.build import compile_sources, link_firmware, operation_flags
from ladderlab.firmware.calling import BUFFERS, PREFIX, External, no_such_function
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.external.compiling import Sources
from ladderlab.firmware.external.harness import OWN, RENAMES, generator_object, harness_objects
from ladderlab.firmware.external.identify import compiler_of
from ladderlab.firmware.image import Firmware


def build_from_source(
    target: Target,
    operation: Operation,
    function: str,
    own: External,
    sources: Sources,
) -> Firmware:
    target.require_sources()
    theirs, libraries, level = sources.compile(target, own.rng_function)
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
        # The libraries come before our helpers, which then fill only the gaps that they leave.
        firmware = link_firmware(target, variant, [*theirs, *libraries, *ours], keep=kept)
    except BuildError as error:
        raise _explained(error, function, target) from error
    name = sources.compiler.title if sources.compiler else compiler_of(firmware.program, function)
    compiler = f"{name} {level}"
    return replace(firmware, function=function, compiler=compiler, own=own)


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
