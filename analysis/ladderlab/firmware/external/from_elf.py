"""Outside code as a function in an image from another toolchain."""

from dataclasses import replace
from pathlib import Path

from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.firmware import cache, toolchain
from ladderlab.firmware.calling import External, no_such_function
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.elf import Program
from ladderlab.firmware.external.harness import OWN, generator_objects, harness_objects
from ladderlab.firmware.external.identify import choose_target, compiler_of
from ladderlab.firmware.external.symbols import named_symbols, require_writable, the_symbol, with_key_size
from ladderlab.firmware.foreign import HOOK_ENTRY, HOOK_FLASH, HOOK_RAM, ForeignProgram
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.placement import function_result, number_bytes
from ladderlab.firmware.signature import NumberArgument
from ladderlab.firmware.variant import Variant


def build_from_elf(
    path: Path, target: PathLike | Target | None, operation: Operation, function: str, own: External
) -> Firmware:
    """The image is copied into the cache, so a later build of it changes nothing that is under way."""
    program = Program(path)
    chosen = choose_target(program, function, target)
    _require_function(program, function, "function")
    for name, keyword in named_symbols(own).items():
        symbol = the_symbol(program.symbols, name, keyword, str(program.path))
        if keyword == "secret":
            require_writable(program, name)
            own, operation = with_key_size(own, operation, symbol)
    signature = own.signature(operation)
    function_result(program, chosen.core, function, own, signature)
    for argument in signature.arguments:
        if isinstance(argument, NumberArgument):
            number_bytes(argument, chosen.core)
    content, variant = program.content, own.variant(function, operation)
    layout = ForeignProgram(path, chosen, function, own, operation)
    if own.rng_function:
        _require_function(program, own.rng_function, "rng_function")
        own = replace(own, hook_offset=len(content))
        content += _link_hook(chosen, layout, variant, own)
    call = [
        function,
        own.rng_function,
        *own.args,
        *own.beyond_arguments,
        *map(str, operation.naming.values()),
    ]
    build_hash = cache.digest(content, chosen.name + chosen.signature, *call)[:16]
    copy = cache.store(cache.cache_folder() / "builds" / build_hash / f"{path.stem}.elf", content)
    compiler = compiler_of(program, function)
    firmware = Firmware(chosen, variant, False, "", copy, build_hash, function, compiler, own=own)
    firmware.program  # noqa: B018 (a generator that cannot be attached is an error of the build)
    return firmware


def _require_function(program: Program, name: str, keyword: str) -> None:
    functions = [symbol for symbol in program.symbols if symbol.is_code]
    if not functions:
        raise InputError(f"{program.path} has no symbols: give the image as it was before stripping")
    count = len({symbol.address for symbol in program.symbols if symbol.name == name})
    if count > 1:
        raise InputError(
            f"{program.path} has {count} symbols named {name}: give the one you mean its own name"
        )
    if not any(symbol.name == name for symbol in functions):
        raise no_such_function(name, str(program.path), (symbol.name for symbol in functions), keyword)


def _link_hook(target: Target, layout: ForeignProgram, variant: Variant, own: External) -> bytes:
    """Our generator, linked into memory that the image leaves free."""
    objects = harness_objects(target, variant) + generator_objects(target, own, HOOK_ENTRY)
    bounds = {
        "flash_start": layout.hook_flash,
        "flash_size": HOOK_FLASH,
        "ram_start": layout.hook_ram + target.core.data_offset,
        "ram_size": HOOK_RAM + own.pool,
    }
    with cache.workspace() as folder:
        options = ["--gc-sections", "--nmagic", f"--entry={HOOK_ENTRY}", "-T", str(OWN / "hook.ld")]
        options += [f"--defsym=__{name}={value:#x}" for name, value in bounds.items()]
        files = [*map(str, objects), "-o", str(folder / "hook.elf")]
        toolchain.run_tool("ld.lld", [*options, *files], f"the generator did not link for {layout.path.name}")
        return (folder / "hook.elf").read_bytes()
