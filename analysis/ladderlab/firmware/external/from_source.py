"""Outside code as sources, linked into our harness."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ladderlab.core.errors import BuildError, InputError
from ladderlab.core.operation import Operation
from ladderlab.core.wording import option
from ladderlab.firmware.build import compile_sources, link_firmware
from ladderlab.firmware.calling import ALIAS, PREFIX, External, no_such_function
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.constructors import constructors
from ladderlab.firmware.elf import Symbol
from ladderlab.firmware.external.call_source import ANY_CALL, any_call, plain_call, require_our_clang_can_call
from ladderlab.firmware.external.compiling import Sources
from ladderlab.firmware.external.harness import OWN, RENAMES, generator_objects, harness_objects
from ladderlab.firmware.external.identify import compiler_of
from ladderlab.firmware.external.statics import Defined
from ladderlab.firmware.external.symbols import named_symbols, require_writable, the_symbol, with_key_size
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.placement import Result, function_result, setup_result


def build_from_source(
    target: Target,
    operation: Operation,
    function: str,
    own: External,
    sources: Sources,
) -> Firmware:
    target.require_sources()
    names = named_symbols(own)
    theirs, libraries, level, symbols = sources.compile(target, own.rng_function, names)
    _require_function(symbols, function)
    linked = {name: _linked(symbols, name, keyword, own) for name, keyword in names.items()}
    if own.secret:
        variable = linked[own.secret.symbol]._replace(name=own.secret.symbol)
        own, operation = with_key_size(own, operation, variable)
    variant, signature = own.variant(function, operation), own.signature(operation)
    if sources.compiler is None:
        require_our_clang_can_call(target, signature)

    def link(call: list[Path], *flags: str) -> Firmware:
        ours = [*harness_objects(target, variant, *flags), *call]
        # This must come before libgcc, whose own way of calling constructors needs its own start-up code.
        start = compile_sources(target, [OWN / "start.c"], RENAMES)
        if own.rng_function:
            ours += generator_objects(target, own, own.rng_function)
        kept = [PREFIX + "harness_key", PREFIX + "random_seed"]
        try:
            # The libraries come before our helpers, which then fill only the gaps that they leave.
            return link_firmware(target, variant, [*theirs, *start, *libraries, *ours], keep=kept)
        except BuildError as error:
            raise _explained(error, function, target) from error

    if own.is_plain:
        firmware = link(plain_call(target, operation, function, own))
    else:
        # Only a linked image says what the functions return, so the first link reads no result.
        call = partial(any_call, target, signature, function, own, linked)
        firmware = link(call((Result(), Result())), ANY_CALL)
        program = firmware.program
        results = function_result(program, target.core, function, own, signature), setup_result(program, own)
        firmware = link(call(results), ANY_CALL)
    if own.secret:
        require_writable(firmware.program, linked[own.secret.symbol].name)
    if not firmware.program.has("__constructors_end") and constructors(firmware.program, target.core):
        raise BuildError(
            f"the sources have constructors, which {target.name} would not call: put the line "
            "INCLUDE constructors.ld at the start of .data in its linker script"
        )
    name = sources.compiler.title if sources.compiler else compiler_of(firmware.program, function)
    compiler = f"{name} {level}"
    return replace(firmware, function=function, compiler=compiler, own=own)


def _linked(symbols: Sequence[Defined], name: str, keyword: str, own: External) -> Symbol:
    """What the user calls `name`, under the name by which the harness can reach it."""
    if name == own.rng_function and keyword == "args":
        return Symbol(name, 0, 0, is_code=True)
    if visible := [it.symbol for it in symbols if it.is_global and it.symbol.name == name]:
        return the_symbol(visible[:1], name, keyword, "the sources")
    # Statics of one name lie in different files, and may have the same offset there.
    everything = [it.symbol._replace(address=index) for index, it in enumerate(symbols)]
    found = the_symbol(everything, name, keyword, "the sources")
    if not any(it.name == ALIAS + name for it in everything):
        raise InputError(f"{option(keyword)} names {name}, which the harness cannot reach: make it global")
    return found._replace(name=ALIAS + name)


def _require_function(symbols: Sequence[Defined], function: str) -> None:
    visible = {it.symbol.name for it in symbols if it.symbol.is_code and it.is_global}
    if function in visible:
        return
    if any(it.symbol.name == function and it.symbol.is_code for it in symbols):
        raise InputError(f"{function} is static, so the harness cannot call it: make it global")
    raise no_such_function(function, "the sources", visible)


def _explained(error: BuildError, function: str, target: Target) -> BuildError:
    missing = list(dict.fromkeys(re.findall(r"undefined symbol: (\S+)", str(error))))
    if not missing:
        return error
    advice = f"Add the files that define them to {option('source')}"
    if any(re.search("rand|rng", name, re.IGNORECASE) for name in missing):
        advice += f", and name a random generator with {option('rng_function')}"
    return BuildError(f"{function} did not link for {target.name}: it lacks {', '.join(missing)}. {advice}")
