"""From a target and a variant to a flashable image."""

import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from intelhex import IntelHex

from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import BuildError, InputError
from ladderlab.core.operation import Operation
from ladderlab.firmware import cache, toolchain
from ladderlab.firmware.catalog import COMMON, TARGETS, VARIANTS, Target, Variant, load_target, load_variant
from ladderlab.firmware.elf import Program
from ladderlab.firmware.folders import find_file, variant_folders
from ladderlab.firmware.image import Firmware, identity_text, label_text
from ladderlab.firmware.target import FIELD_STEP, PORTABLE
from ladderlab.firmware.variant import KEY_SHARES
from ladderlab.operations.catalog import DEFAULT_OPERATION

WARNINGS = ("-Wall", "-Wextra", "-Werror")

_HARNESS = ("main.c", "simpleserial.c", "random.c", "runtime.c")
_PLAIN_SWAPS = (VARIANTS / "swap_mask.c", VARIANTS / "swap_branch.c")
# The simulator's checks look these up in every image.
_ALWAYS_KEPT = ("harness_key", "random_seed", "declassified")


def build_firmware(
    target: PathLike | Target,
    variant: PathLike | Variant,
    *,
    validate: bool = False,
    field: str | None = None,
    operation: Operation = DEFAULT_OPERATION,
    extra_sources: Iterable[PathLike] = (),
    keep: Iterable[str] = (),
) -> Firmware:
    """Compile and link, or find the image in the cache.

    `operation` goes with a variant's name or path: a `Variant` has its own.
    `extra_sources` adds test code, and `keep` names symbols that the linker must not drop.
    """
    target, variant = load_target(target), load_variant(variant, operation)
    target, operation = target.stand_in or target, variant.operation
    target.require_sources()
    field = target.field_name(field, operation)
    if not variant.parts:
        raise InputError(f"the sources of variant {variant.name} are not known: pass its TOML file")

    files = [target.find(name) for name in target.fields_of(operation)[field]]
    step = next((file for file in files if file.name == FIELD_STEP), None)
    arithmetic = [_expand(target, operation, file) for file in files if file != step]
    folders, checks = (
        variant_folders(operation.sources.family),
        "checks_validate.c" if validate else "checks_none.c",
    )
    ladder = [
        *(find_file(name, folders, operation.title) for name in operation.sources.ladder),
        *variant.parts.values(),
        *variant.sources,
        find_file(checks, folders, operation.title),
        *(_expand(target, operation, Path(source).resolve()) for source in extra_sources),
    ]
    calls = [f"-I{COMMON / PORTABLE}"] if field == PORTABLE else []
    calls += operation_flags(operation)
    flags = [*calls, *_variant_flags(variant, validate)]
    if step:
        ladder.append(step)
        flags += ["-DLADDER_FIELD_STEP", f"-I{step.parent}", *_difference_flags(variant)]
        # The step need call none of the routines, and `cw bench` still counts their cycles in the image.
        keep = [*keep, *operation.sources.routines]
    harness = compile_harness(target, variant, validate=validate)
    routines = compile_sources(target, arithmetic, calls)
    objects = [
        # The linker takes the first of two weak routines, such as the fused field's generator and ours.
        *(routines + harness if step else harness + routines),
        *compile_sources(target, dict.fromkeys(ladder), flags),
    ]
    firmware = link_firmware(target, variant, objects, validate=validate, field=field, keep=keep)
    for source in filter(toolchain.is_generated, [*_board_sources(target, operation), *arithmetic]):
        cache.store(firmware.elf.parent / "generated" / source.name, source.read_bytes())
    if not variant.randomized and firmware.program.has("random_bytes") and "random_bytes" not in keep:
        raise InputError(f"variant {variant.name} draws random bytes, so its TOML must say randomized = true")
    if variant.key == "shares" and not firmware.program.has(KEY_SHARES):
        raise InputError(
            f'variant {variant.name} says key = "shares", so its scalar part must keep them in {KEY_SHARES}'
        )
    return firmware


def compile_sources(target: Target, sources: Iterable[Path], flags: Sequence[str] = ()) -> list[Path]:
    """Compile the sources for this target, with warnings as errors."""
    common = [*target.build["flags"], target.build.get("optimize", "-O2"), "-std=gnu11", *WARNINGS]
    # Debug information gives an outside folder its board's name, so that it can move.
    outside = [folder for folder in target.folders if folder.parent != TARGETS]
    names = {folder: f"{target.name}/{folder.name}" for folder in outside[1:]}
    names |= dict.fromkeys(outside[:1], target.name)
    # Of two prefixes that match, clang takes the later, so the longer must come later.
    common += [f"-ffile-prefix-map={folder}={name}" for folder, name in sorted(names.items())]
    return [
        toolchain.compile_source(source, [*common, *flags], _includes(target, source)) for source in sources
    ]


def _includes(target: Target, source: Path) -> list[Path]:
    """The folders of headers. A source that a board borrows from a built-in target gets that one's too."""
    lender = [TARGETS / source.parts[len(TARGETS.parts)]] if source.is_relative_to(TARGETS) else []
    return list(dict.fromkeys([*target.folders, COMMON, VARIANTS, *lender]))


def compile_harness(
    target: Target, variant: Variant, flags: Sequence[str] = (), *, validate: bool = False
) -> list[Path]:
    """Compile the start-up code, HAL, main loop, generator and run-time helpers."""
    target.require_sources()
    main, *others = (COMMON / name for name in _HARNESS)
    by_words = [] if variant.key == "copy" else ["-DRANDOM_BY_WORDS"]
    flags = [*flags, *operation_flags(variant.operation)]
    return [
        *compile_sources(target, _board_sources(target, variant.operation), flags),
        *compile_sources(target, [main], ["-Os", *flags, *_variant_flags(variant, validate)]),
        *compile_sources(target, others, ["-Os", *flags, *by_words]),
    ]


def _board_sources(target: Target, operation: Operation) -> list[Path]:
    return [_expand(target, operation, source) for source in target.sources_of(operation)]


def link_firmware(
    target: Target,
    variant: Variant,
    objects: Sequence[Path],
    *,
    validate: bool = False,
    field: str = "",
    keep: Iterable[str] = (),
) -> Firmware:
    """Link object files, which include the harness, into an ELF and a HEX in the cache."""
    script = target.find(target.build["linker_script"])
    layout = {
        f"__{memory}_{what}": value
        for memory in ("flash", "ram")
        for what, value in zip(("start", "size"), target.chip[memory], strict=True)
    }
    options = [
        "--gc-sections",
        *target.build.get("link_flags", ()),
        *(f"--defsym={name}={value:#x}" for name, value in layout.items()),
        *(f"--undefined={name}" for name in (*_ALWAYS_KEPT, *keep)),
    ]
    folders = (*target.folders, COMMON)
    scripts = [script, *(path for folder in folders for path in sorted(folder.glob("*.ld")))]
    build_hash = cache.digest(
        toolchain.compiler_version(),
        identity_text(target, variant, validate, field, target.signature),
        *options,
        *(path.read_bytes() for path in scripts),
        *(path.name for path in objects),
    )[:16]

    curve = f"-{variant.operation.name}" if variant.operation.sources.family else ""
    name = f"{target.name}{curve}-{variant.name}{'-validate' if validate else ''}"
    elf = cache.cache_folder() / "builds" / build_hash / f"{name}.elf"
    if not _is_intact(elf):
        identity = identity_text(target, variant, validate, field, build_hash)
        source = toolchain.write_source(
            "identity.c", f'const char firmware_identity[] = "{identity}";\n'.encode()
        )
        inputs = [*objects, *compile_sources(target, [source])]
        arguments = [*options, *(f"-L{folder}" for folder in folders), "-T", str(script), *map(str, inputs)]
        _link(target, arguments, elf, label_text(variant.name, validate))
    compiler = toolchain.compiler_version()
    function = variant.operation.function
    return Firmware(target, variant, validate, field, elf, build_hash, function, compiler, tuple(objects))


def _expand(target: Target, operation: Operation, source: Path) -> Path:
    """The source itself, or what it prints if it is a generator."""
    if source.suffix != ".py":
        return source
    sources = operation.sources
    return toolchain.generate(source, [*target.folders, COMMON / sources.family], sources.script_arguments)


def operation_flags(operation: Operation) -> list[str]:
    """Puts a family's headers before those of X25519, and gives the macros of targets/common/operation.h."""
    sources = operation.sources
    if not operation.naming:
        return []
    macros = {
        "OPERATION_FUNCTION": operation.function,
        "OPERATION_KEY_BYTES": operation.size("secret"),
        "OPERATION_POINT_BYTES": operation.size("public"),
        "OPERATION_OUTPUT_BYTES": operation.size("output"),
        **sources.macros,
    }
    folders = [f"-I{folder / sources.family}" for folder in (VARIANTS, COMMON) if sources.family]
    return [*folders, *(f"-D{name}={value}" for name, value in macros.items())]


def _variant_flags(variant: Variant, validate: bool) -> list[str]:
    """The macros that targets/common/harness.h explains."""
    macros = {
        "STEPS": variant.steps,
        "RANDOMIZED": int(variant.randomized),
        "KEY": "LADDER_KEY_" + variant.key.upper().replace(" ", "_"),
        "INDEXED": int(variant.indexed),
        "VALIDATES": int(validate),
        "PLAIN_SWAP": int(variant.parts.get("swap") in _PLAIN_SWAPS),
    }
    return [f"-DLADDER_{name}={value}" for name, value in macros.items()]


def _difference_flags(variant: Variant) -> list[str]:
    """Tells a field's step which built-in `difference` part it may write out in place of a call.

    The file's path decides, so that a user's edited copy of a built-in part is always called.
    """
    part = variant.parts["difference"]
    return [f"-DLADDER_{part.stem.upper()}"] if part.parent == VARIANTS else []


def _checksum(elf: Path) -> bytes:
    return cache.digest(*(cache.read(path) or b"" for path in (elf, elf.with_suffix(".hex")))).encode()


def _is_intact(elf: Path) -> bool:
    return cache.read(elf.with_suffix(".sum")) == _checksum(elf)


def _link(target: Target, arguments: list[str], elf: Path, what: str) -> None:
    with cache.workspace() as folder:
        linked = folder / elf.name
        try:
            toolchain.run_tool(
                "ld.lld", [*arguments, "-o", str(linked)], f"{what} did not link for {target.name}"
            )
        except BuildError as error:
            _refuse_overflow(target, what, str(error))
            raise
        linked.with_suffix(".hex").write_bytes(intel_hex(Program(linked).segments))
        linked.with_suffix(".sum").write_bytes(_checksum(linked))
        for suffix in (".elf", ".hex", ".sum"):
            cache.publish(linked.with_suffix(suffix), elf.with_suffix(suffix))


def _refuse_overflow(target: Target, what: str, message: str) -> None:
    """Say how big the image is, if the linker's complaint was that it does not fit."""
    overflows = re.findall(r"region '(\w+)': overflowed by (\d+) bytes", message)
    if overflows:
        region, excess = max(overflows, key=lambda found: int(found[1]))
        memory, title = ("ram", "RAM") if region.lower() in ("ram", "sram", "data") else ("flash", "flash")
        size = target.chip[memory][1]
        raise BuildError(
            f"{what} does not fit {target.name}: it needs {size + int(excess):,} bytes of {title}, "
            f"and the chip has {size:,}"
        )


def intel_hex(segments: Iterable[tuple[int, bytes]]) -> bytes:
    """The content of an Intel HEX file that holds these bytes at these addresses."""
    image, text = IntelHex(), io.StringIO()
    for address, data in segments:
        image.puts(address, data)
    image.write_hex_file(text, write_start_addr=False)
    return text.getvalue().encode()
